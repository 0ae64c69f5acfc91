//! New migrations, run over the rows that base's tests wrote.

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Fixture, Repo};

/// Each finding's reason, place and conditions.
fn findings(repo: &Repo, exit: i32) -> Vec<String> {
    let report = repo.breaker("--format json --probe-time 1 --persona spec").exits(exit).json();
    let words = |finding: &Value| ["reason", "file", "conditions"].map(|key| finding[key].as_str().unwrap()).join(" ");
    report["findings"].as_array().unwrap().iter().map(words).collect_vec()
}

fn verified(file: &str, result: &str) -> String {
    format!("regression {file} Over rows that base's tests wrote, the new migrations {result}.")
}

#[test]
#[ignore = "needs Python and its package index"]
fn django_fails_on_one_row_and_loses_a_value_of_another() {
    let results = [
        "fail with `ValueError: not enough values to unpack (expected 2, got 1)`",
        "leave `vegan` in no table, where `shop_customer.note` held `'vegan'`",
    ];
    let expected = results.map(|result| verified("shop/migrations/0002_surname.py", result));
    assert_eq!(findings(&Fixture::load("migrations-django").repo(), 3), expected);
}

#[test]
#[ignore = "needs Python and its package index"]
fn alembic_fails_on_a_row_and_passes_once_the_column_has_a_default() {
    let (repo, file) = (Fixture::load("migrations-alembic").repo(), "migrations/versions/b_count.py");
    let error = "OperationalError: (sqlite3.OperationalError) Cannot add a NOT NULL column with default value NULL";
    let failure = verified(file, &format!("fail with `{error}`"));
    assert_eq!(findings(&repo, 3), [&*failure]);
    repo.write(file, repo.read(file).replace("nullable", "server_default='1', nullable"));
    repo.commit("Give the count a default");
    assert_eq!(findings(&repo, 0), [failure.replace("regression", "refuted")]);
}

#[test]
#[ignore = "needs Node and sqlite3"]
fn a_command_loses_a_row() {
    let repo = Fixture::load("migrations-command").repo();
    assert_eq!(findings(&repo, 3), [verified("migrations/2.sql", "leave 1 of the 2 rows of `orders`")]);
}

#[test]
#[ignore = "needs Node and sqlite3"]
fn a_command_loses_a_value_that_is_also_the_name_of_a_column() {
    let repo = Fixture::load("migrations-command").repo();
    repo.write("migrations/2.sql", "update orders set item = '' where paid;\ncreate table stock (tea);\n");
    repo.commit("Forget what was paid for");
    assert_eq!(
        findings(&repo, 3),
        [verified("migrations/2.sql", "leave `tea` in no table, where `orders` held `'tea',1`")]
    );
}

#[test]
#[ignore = "needs Node and sqlite3"]
fn a_migration_that_could_not_be_tried_is_a_gap() {
    let repo = Fixture::load("migrations-command").repo();
    repo.git("switch main");
    repo.write("breaker.toml", repo.read("breaker.toml").replace("sqlite3 shop.db .dump", "false"));
    repo.commit("Break the dump");
    repo.git("rebase main change");
    repo.breaker("--probe-time 1 --persona spec").exits(4).says("migrations/2.sql could not be run over existing rows");
}
