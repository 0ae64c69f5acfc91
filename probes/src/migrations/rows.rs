//! The rows of a database, and the choice of the samples that are worth a trial.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use regex::regex;

const MAX_SAMPLES: usize = 40;

/// Each column with its value as source code. A dump's row is one value, of a column with no name.
pub(super) type Row = Vec<(String, String)>;
pub(super) type Tables = BTreeMap<String, Vec<Row>>;

/// `dump` has one `INSERT` for each row. The table in which a tool lists its migrations is left out.
pub(super) fn read_dump(dump: &str) -> Tables {
    let mut tables = Tables::new();
    for table in regex!(r"(?m)^CREATE TABLE (?:IF NOT EXISTS )?([^\s(]+)").captures_iter(dump) {
        tables.insert(unquoted(&table[1]), Vec::new());
    }
    for row in regex!(r"(?ms)^INSERT INTO ([^\s(]+).*? VALUES ?\((.*?)\);\r?$").captures_iter(dump) {
        tables.entry(unquoted(&row[1])).or_default().push(vec![(String::new(), row[2].to_owned())]);
    }
    tables.retain(|name, _| !regex!(r"(?i)migrat|_version$|schema_history|changelog|^sqlite_").is_match(name));
    tables
}

fn unquoted(name: &str) -> String {
    name.replace(['"', '`', '\''], "")
}

pub(super) fn size(tables: &Tables) -> usize {
    tables.values().flatten().flatten().map(|(column, value)| column.len() + value.len()).sum()
}

/// The smallest first. Each has something that none before it has, in a table that the migrations name if any does.
pub(super) fn unlike_samples(samples: Vec<Tables>, migrations: &str) -> Vec<Tables> {
    let migrations = migrations.to_lowercase().replace('_', "");
    // Django puts the application's name before the model's.
    let is_named = |table: &&String| {
        migrations.contains(&table.split_once('_').map_or(&***table, |it| it.1).to_lowercase().replace('_', ""))
    };
    let named: HashSet<_> = samples.iter().flat_map(Tables::keys).filter(is_named).cloned().collect();
    let (mut seen, mut chosen) = (HashSet::new(), Vec::new());
    for sample in samples.into_iter().sorted_by_cached_key(size) {
        let tables = sample.iter().filter(|(name, _)| named.is_empty() || named.contains(*name));
        let before = seen.len();
        seen.extend(tables.flat_map(|(name, rows)| traits(rows).into_iter().map(move |it| format!("{name} {it}"))));
        if seen.len() > before && chosen.len() < MAX_SAMPLES {
            chosen.push(sample);
        }
    }
    chosen
}

/// What a migration can trip on: how many rows there are, the shapes of their values, and values that come twice.
fn traits(rows: &[Row]) -> Vec<String> {
    let shapes = rows.iter().flatten().map(|(column, value)| {
        let shape = if value == "None" { value.into() } else { regex!(r"\w+").replace_all(value, "a") };
        format!("{column} {}", shape.chars().take(12).collect::<String>())
    });
    let repeated = rows.iter().flatten().duplicates().map(|(column, _)| format!("{column} twice"));
    shapes.chain(repeated).chain([rows.len().min(3).to_string()]).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Tables of one column, whose values are separated by bars.
    pub(in crate::migrations) fn tables(all: &[(&str, &str)]) -> Tables {
        let rows = |values: &str| {
            values.split_terminator('|').map(|value| vec![("name".to_owned(), value.to_owned())]).collect()
        };
        all.iter().map(|(name, values)| (name.to_string(), rows(values))).collect()
    }

    #[test]
    fn the_dumps_of_sqlite_and_postgresql_are_read_alike() {
        let sqlite = "CREATE TABLE IF NOT EXISTS \"a\"(x);\nINSERT INTO a VALUES(1,'b\nc');\nCREATE TABLE d (x);\n\
                      INSERT INTO schema_migrations VALUES(1);\n";
        let postgresql =
            "CREATE TABLE a (\n x\n);\r\nCREATE TABLE d ();\r\nINSERT INTO a (x, y) VALUES (1,'b\nc');\r\n";
        let row = vec![(String::new(), "1,'b\nc'".to_owned())];
        let expected = Tables::from([("a".to_owned(), vec![row]), ("d".to_owned(), Vec::new())]);
        assert_eq!([read_dump(sqlite), read_dump(postgresql)], [expected.clone(), expected]);
    }

    #[test]
    fn a_sample_is_kept_for_a_new_shape_or_a_repeated_value_in_a_table_that_the_migration_names() {
        let users =
            ["'ann'", "'bob'", "'ann lee'", "'ann'|'bob'", "'ann'|'ann'"].map(|it| tables(&[("shop_user", it)]));
        let samples = users.iter().cloned().chain([tables(&[("shop_fee", "1")])]).collect();
        let chosen = unlike_samples(samples, "AlterField(model_name='user')");
        assert_eq!(chosen, [0, 2, 3, 4].map(|at| users[at].clone()));
    }
}
