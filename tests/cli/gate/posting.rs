//! What is posted, where, and what becomes of GitHub's refusals.

use serde_json::json;

use super::{MARKER, VERIFY, blocked_pull_request, blocking};
use crate::support::{Fault, Fixture, Forge, refusal, remark};

/// Nobody is asked for a test, which is inconclusive at once.
const IDLE: &str = "--no-probes";

#[tokio::test]
async fn one_comment_review_is_posted_and_a_rerun_updates_it() {
    let forge = blocked_pull_request().await;
    forge.breaker("resume ../run").exits(1).says("PR-42 of ann/shop gets it only with --post");
    forge.breaker("resume ../run --post --no-post").exits(1).says("nowhere: --no-post");
    assert_eq!(forge.reviews(), [""; 0]);

    let outcome = forge.breaker("resume ../run --post").exits(1).says("post  to PR-42 of ann/shop");
    let outcome = outcome.says("posted https://github.test/ann/shop/pull/42#review-0");
    let review = forge.state().reviews[0].clone();
    assert_eq!([&review["event"], &review["commit_id"]], [&json!("COMMENT"), &json!(forge.head())]);
    insta::assert_snapshot!(outcome.steady(&forge.reviews()[0]));

    forge.push("README.md", "More.");
    forge.breaker(&format!("42 {} --post", blocking(&forge.repo))).exits(1);
    let [review] = &forge.reviews()[..] else { panic!("{:?}", forge.reviews()) };
    assert!(review.starts_with(&format!("{MARKER} Review of commit {}", forge.head())));
}

#[tokio::test]
async fn an_inconclusive_report_says_so_in_its_first_line() {
    let forge = Forge::with_pull_request_42().await;
    forge.breaker(&format!("42 {IDLE} --post --breaker 'cmd:false private-words'")).exits(4);
    assert!(!forge.reviews()[0].contains("private-words") && forge.reviews()[0].contains("no tests from"));
    assert!(forge.reviews()[0].starts_with(&format!("{MARKER} INCONCLUSIVE review of commit {}, at 20", forge.head())));
}

#[tokio::test]
async fn our_review_is_found_on_any_page_and_nobody_elses_is_taken_for_it() {
    for (login, impostor) in [(None, "mallory"), (Some("ann"), "other[bot]"), (None, "other[bot]")] {
        let forge = Forge::with_pull_request_42().await;
        forge.state().login = login;
        forge.state().reviews = [(0, "bob", "Fine"), (1, "eve", "Fine"), (2, impostor, MARKER)]
            .map(|(id, login, body)| remark(id, login, body))
            .into();
        for _ in 0..2 {
            forge.breaker(&format!("42 {IDLE} --post")).exits(4).says("#review-3");
        }
        assert_eq!((forge.reviews().len(), forge.reviews()[2].as_str()), (4, MARKER));
    }
}

#[tokio::test]
async fn a_branch_is_posted_only_when_its_pull_request_holds_what_was_reviewed() {
    let forge = Forge::with_pull_request_42().await;
    forge.check_out_the_branch();
    let post = |target: &str| forge.breaker(&format!("{target} {IDLE} --post")).exits(4);
    for target in ["src", ".", "main..change"] {
        post(target).says("nowhere: a path, a range or a detached HEAD has no pull request");
    }
    forge.repo.write("src/more.rs", "");
    post("").says("nowhere: the pull request does not hold your uncommitted work");
    forge.repo.commit("More");
    post("").says("nowhere: the pull request is at another commit");
    forge.repo.git("switch --create other");
    post("").says("nowhere: other has no open pull request");
    assert_eq!(forge.reviews(), [""; 0]);

    forge.repo.git("switch --force-create change change~");
    for options in ["--uncommitted", "42 --base change"] {
        forge.breaker(&format!("{options} --post")).exits(0).says("not posted: the pull request has another base");
    }
    post("").says("posted https://");
    post("change").says("posted https://");
    for number in [43, 44] {
        forge.open(number);
    }
    post("").says("change has several open pull requests (PR-42, PR-43, PR-44), and none was chosen");
    forge.repo.run(forge.command(&format!("{IDLE} --post")).env_remove("GH_TOKEN")).exits(4).says("there is no token");
}

#[tokio::test]
async fn unjudged_and_write_only_runs_are_never_posted() {
    let forge = Forge::with_pull_request_42().await;
    forge
        .breaker(&format!("42 {VERIFY} --post"))
        .exits(3)
        .says("not posted: verified failures are waiting for a Judge");
    forge.breaker(&format!("42 {VERIFY} --post --write-only")).exits(0).says("nowhere: tests that were only written");
    assert_eq!(forge.reviews(), [""; 0]);
}

#[tokio::test]
async fn a_skip_only_brings_an_earlier_review_up_to_date() {
    let forge = Forge::with_pull_request_42().await;
    forge.push("src/lib.rs", &forge.repo.read("src/lib.rs"));
    forge.breaker("42 --post").exits(0).says("not posted: the review was skipped");
    forge.state().reviews.push(remark(0, "github-actions[bot]", &format!("{MARKER} BLOCKED")));
    forge.breaker("42 --post").exits(0);
    assert!(forge.reviews()[0].contains("SKIPPED"));
}

#[tokio::test]
async fn a_failure_that_may_pass_is_retried_once_and_nothing_is_posted_twice() {
    let forge = blocked_pull_request().await;
    let limited =
        |status| refusal(status, "You have exceeded a secondary rate limit").insert_header("retry-after", "1");
    let spent = refusal(403, "API rate limit exceeded").insert_header("x-ratelimit-remaining", "0");
    for (answer, arrives, posts) in [
        (refusal(502, "Server Error"), false, 2),
        (refusal(504, "Timeout"), true, 1),
        (limited(403), false, 2),
        (limited(429), false, 2),
        (spent.insert_header("x-ratelimit-reset", "0"), false, 2),
    ] {
        forge.state().reviews.clear();
        forge.state().log.clear();
        forge.state().faults.push_back(Fault { to: "POST", answer, arrives });
        forge.breaker("resume ../run --post").exits(1).says("posted https://");
        assert_eq!((forge.reviews().len(), forge.times("POST")), (1, posts));
    }
}

#[tokio::test]
async fn a_failure_to_post_is_one_line_and_leaves_the_report_and_the_exit_code() {
    let forge = blocked_pull_request().await;
    for (answers, words) in [
        (vec![refusal(403, "Resource not accessible by integration")], "it needs write permission"),
        (vec![refusal(404, "Not Found")], "(404)"),
        (vec![refusal(422, "Unprocessable\nEntity")], "422: Unprocessable Entity"),
        (vec![refusal(500, "Oops"); 2], "GitHub answered 500"),
        (vec![refusal(403, "Slow down").insert_header("retry-after", "3600")], "rate limit"),
    ] {
        let posts = forge.times("POST") + answers.len();
        answers.into_iter().for_each(|answer| forge.fail("POST", answer));
        let outcome = forge.breaker("resume ../run --post").exits(1).says("share panics with nobody to pay");
        let last = outcome.stderr.lines().last().unwrap();
        assert!(last.starts_with("warning: not posted: ") && last.contains(words), "{outcome}");
        assert_eq!(forge.times("POST"), posts);
    }
    forge.push("README.md", "Newer.");
    forge.breaker("resume ../run --post").exits(1).says(&format!("but PR-42 of ann/shop is at {}", forge.head()));
    assert_eq!(forge.reviews(), [""; 0]);
}

#[tokio::test]
async fn a_long_report_is_cut_and_foreign_text_stays_text() {
    let forge = Forge::with_pull_request_42().await;
    let mut all = Fixture::load("regression").candidates();
    let code = all["candidates"][0]["test"]["code"].as_str().unwrap().to_owned();
    all["candidates"][0]["test"]["code"] = json!(format!("{code}/*\n```\n</details>@ann\n*/"));
    all["candidates"][0]["title"] = json!("@ann <img src=x>\n``` #7");
    forge.repo.write("../candidates.json", all.to_string());
    forge.breaker(&format!("42 {} --post --out ../run", blocking(&forge.repo))).exits(1);
    let review = &forge.reviews()[0];
    assert!(review.contains(r"#### @&#8203;ann &lt;img src=x&gt; \`\`\` \#&#8203;7"), "{review}");
    assert!(review.contains("````rust\n#[test]") && review.contains("@ann\n*/\n````\n\n</details>"), "{review}");

    let guesses = (0..400).map(|number| json!({"title": format!("guess {number} {}", "😀".repeat(200))}));
    forge.repo.write("../guesses.json", json!({"candidates": guesses.collect::<Vec<_>>()}).to_string());
    forge
        .breaker("resume ../run --post --candidates ../guesses.json")
        .exits(1)
        .says("cut to GitHub's 65536 characters");
    let review = &forge.reviews()[0];
    assert!(review.contains("This report was cut") && review.contains("True defects") && review.contains("guess 0 "));
    assert!(forge.repo.read("../run/report.md").contains("guess 399 ") && !review.contains("guess 399 "));
}
