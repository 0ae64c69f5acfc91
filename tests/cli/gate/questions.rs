//! The questions before posting, on a real pseudo-terminal.

use rexpect::session::{PtySession, spawn_command};

use super::{MARKER, blocked_pull_request};
use crate::support::Forge;

const QUESTION: &str = "Post this review to PR-";

/// Gives each answer when its question is asked, and returns what is shown after the last.
fn converse(forge: &Forge, arguments: &str, editor: &str, answers: &[(&str, &str)]) -> String {
    let mut command = forge.command(arguments);
    command.envs([("TERM", "xterm"), ("NO_COLOR", "1"), ("EDITOR", editor)]);
    let mut session: PtySession = spawn_command(command, Some(180_000)).unwrap();
    for (question, answer) in answers {
        session.exp_string(question).unwrap();
        session.exp_string("]: ").unwrap();
        session.send_line(answer).unwrap();
    }
    session.exp_eof().unwrap()
}

#[tokio::test]
async fn the_user_may_decline_or_post() {
    let forge = blocked_pull_request().await;
    for refusal in ["n", ""] {
        assert!(converse(&forge, "resume ../run", "false", &[(QUESTION, refusal)]).contains("not posted: you said no"));
    }
    assert!(!converse(&forge, "resume ../run --no-post", "false", &[]).contains(QUESTION));
    assert_eq!(forge.reviews(), [""; 0]);
    assert!(
        converse(&forge, "resume ../run", "false", &[(QUESTION, "what"), (QUESTION, "post")])
            .contains("posted https://")
    );
    assert!(!converse(&forge, "resume ../run --post", "false", &[]).contains(QUESTION));
    assert_eq!((forge.times("POST"), forge.times("PUT")), (1, 1));
}

#[tokio::test]
async fn an_edited_review_keeps_its_marker_and_three_edits_are_the_most() {
    let forge = blocked_pull_request().await;
    let edit = (QUESTION, "edit");
    let shown = converse(&forge, "resume ../run", "sed -i '$a More.'", &[edit; 4]);
    assert!(shown.contains("3 edits are the most; your text is kept in"), "{shown}");
    assert!(forge.repo.read("../run/review.md").ends_with("\nMore.\nMore.\nMore.\n"));
    assert!(converse(&forge, "resume ../run", "false", &[edit]).contains("the editor failed"));
    assert_eq!(forge.reviews(), [""; 0]);

    converse(&forge, "resume ../run", "echo Only this. >", &[edit, edit, edit, (QUESTION, "p")]);
    assert_eq!(forge.reviews(), [format!("{MARKER}\nOnly this.\n")]);
}

#[tokio::test]
async fn with_several_pull_requests_the_user_picks_one_or_none() {
    let forge = Forge::with_pull_request_42().await;
    forge.check_out_the_branch();
    forge.open(43);
    assert!(converse(&forge, "--no-probes", "false", &[("Post to which?", "none")]).contains("none was chosen"));
    converse(&forge, "--no-probes", "false", &[("Post to which?", "43"), (QUESTION, "post")]);
    assert_eq!(forge.state().reviews.iter().map(|review| &review["pull"]).collect::<Vec<_>>(), ["43"]);
}
