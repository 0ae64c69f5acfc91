//! A stand-in for GitHub on loopback, which keeps what it is sent, and a git remote to go with it.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::{Outcome, Repo};

/// Small, so that every list of three has a second page.
const PAGE: usize = 2;

pub(crate) struct Forge {
    pub server: MockServer,
    /// A clone that has only `main`.
    pub repo: Repo,
    pub remote: Repo,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    pub pulls: Vec<Value>,
    pub reviews: Vec<Value>,
    pub comments: Vec<Value>,
    pub line_comments: Vec<Value>,
    /// The lines of head that the diff shows, as `FILE:LINE`.
    pub lines_in_diff: Vec<String>,
    /// Whose token it is. An app's, as in Actions, if `None`.
    pub login: Option<&'static str>,
    /// Every request, as its method and its path in the repository.
    pub log: Vec<String>,
    pub faults: VecDeque<Fault>,
}

/// What the next request that starts with `to` is answered.
pub(crate) struct Fault {
    pub to: &'static str,
    pub answer: ResponseTemplate,
    /// Whether the request takes effect all the same, as when only the answer is lost.
    pub arrives: bool,
}

pub(crate) fn refusal(status: u16, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({"message": message}))
}

pub(crate) fn remark(id: usize, login: &str, body: &str) -> Value {
    let user = json!({"login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" }});
    json!({"id": id, "user": user, "body": body, "html_url": format!("https://github.test/ann/shop/pull/42#review-{id}")})
}

impl Forge {
    pub(crate) async fn with_pull_request_42() -> Self {
        Self::serving(Repo::with_regression()).await
    }

    /// The remote's branch `change` is pull request 42.
    pub(crate) async fn serving(remote: Repo) -> Self {
        let (repo, server, state) = (Repo::empty(), MockServer::start().await, Arc::<Mutex<State>>::default());
        repo.git(&format!("remote add --track main origin {}", remote.path().display()));
        repo.git("pull origin main");
        repo.write("../candidates.json", remote.read("../candidates.json"));
        let (shared, api) = (state.clone(), server.uri());
        let answer = move |request: &Request| shared.lock().unwrap().answer(request, &api);
        Mock::given(any()).respond_with(answer).with_priority(9).mount(&server).await;
        let forge = Self { server, repo, remote, state };
        forge.open(42);
        forge
    }

    /// Opens a pull request for the remote's `change`, or brings it up to date.
    pub(crate) fn open(&self, number: u64) {
        self.remote.git(&format!("update-ref refs/pull/{number}/head change"));
        let tip = |name: &str| json!({"ref": name, "sha": self.remote.git(&format!("rev-parse {name}"))});
        let pull = json!({
            "number": number, "state": "open", "title": "Simplify share", "body": "No change in behaviour.",
            "head": tip("change"), "base": tip("main"), "html_url": format!("https://github.test/ann/shop/pull/{number}"),
        });
        self.state().pulls.retain(|old| old["number"] != number);
        self.state().pulls.push(pull);
        let (diff, mut file, mut lines) = (self.remote.git("diff main...change"), "", Vec::new());
        for line in diff.lines() {
            file = line.strip_prefix("+++ b/").unwrap_or(file);
            if let Some(hunk) = regex::regex!(r"^@@ .* \+(\d+),(\d+) @@").captures(line) {
                let [first, count] = hunk.extract().1.map(|number| number.parse::<u32>().unwrap());
                lines.extend((first..first + count).map(|number| format!("{file}:{number}")));
            }
        }
        self.state().lines_in_diff = lines;
    }

    pub(crate) fn push(&self, path: &str, content: &str) {
        self.remote.write(path, content);
        self.remote.commit("Go on");
        self.open(42);
    }

    pub(crate) fn head(&self) -> String {
        self.remote.git("rev-parse change")
    }

    pub(crate) fn check_out_the_branch(&self) {
        self.repo.git("fetch origin change:change");
        self.repo.git("switch change");
    }

    pub(crate) fn comment(&self, login: &str, body: &str) {
        let mut state = self.state();
        let comment = remark(state.comments.len(), login, body);
        state.comments.push(comment);
    }

    pub(crate) fn fail(&self, to: &'static str, answer: ResponseTemplate) {
        self.state().faults.push_back(Fault { to, answer, arrives: false });
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// The text of each review.
    pub(crate) fn reviews(&self) -> Vec<String> {
        self.state().reviews.iter().map(|review| review["body"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) fn times(&self, request: &str) -> usize {
        self.state().log.iter().filter(|line| line.starts_with(request)).count()
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.repo.command(arguments);
        command.envs([
            ("GITHUB_API_URL", &*self.server.uri()),
            ("GITHUB_REPOSITORY", "ann/shop"),
            ("GH_TOKEN", "t0ken"),
        ]);
        command
    }

    pub(crate) fn breaker(&self, arguments: &str) -> Outcome {
        self.repo.run(&mut self.command(arguments))
    }
}

impl State {
    fn answer(&mut self, request: &Request, api: &str) -> ResponseTemplate {
        let header = |name: &str| request.headers.get(name).and_then(|value| value.to_str().ok());
        let line = format!("{} {}", request.method, request.url.path().trim_start_matches("/repos/ann/shop/"));
        self.log.push(line.clone());
        if header("user-agent").is_none() || header("x-github-api-version") != Some("2022-11-28") {
            return refusal(400, "A header is missing");
        } else if header("authorization") != Some("Bearer t0ken") {
            return refusal(401, "Bad credentials");
        }
        let Some(fault) = self.faults.pop_front_if(|fault| line.starts_with(fault.to)) else {
            return self.route(&line, request, api);
        };
        if fault.arrives {
            self.route(&line, request, api);
        }
        fault.answer
    }

    fn route(&mut self, line: &str, request: &Request, api: &str) -> ResponseTemplate {
        let found = |value: &Value| ResponseTemplate::new(200).set_body_json(value);
        let (sent, us): (Value, _) =
            (request.body_json().unwrap_or_default(), self.login.unwrap_or("github-actions[bot]"));
        let query =
            |key: &str| request.url.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned());
        match line.split([' ', '/']).collect::<Vec<_>>()[..] {
            _ if sent["body"].as_str().is_some_and(|body| body.chars().count() > 65_536) => {
                refusal(422, "Body is too long")
            }
            ["GET", "", "user"] if self.login.is_some() => found(&remark(0, us, "")["user"]),
            ["GET", "", "user"] => refusal(403, "Resource not accessible by integration"),
            ["GET", "pulls"] => {
                let is_wanted =
                    |pull: &&Value| query("head") == pull["head"]["ref"].as_str().map(|name| format!("ann:{name}"));
                page(&self.pulls.iter().filter(is_wanted).cloned().collect::<Vec<_>>(), request, api)
            }
            ["GET", "pulls", number]
                if let Some(pull) = self.pulls.iter().find(|pull| pull["number"].as_u64() == number.parse().ok()) =>
            {
                found(pull)
            }
            ["GET", "pulls", _, "reviews"] => page(&self.reviews, request, api),
            ["GET", "pulls", _, "comments"] => page(&self.line_comments, request, api),
            ["POST", "pulls", _, "comments"] => {
                let place = format!("{}:{}", sent["path"].as_str().unwrap(), sent["line"]);
                if !self.lines_in_diff.contains(&place) || sent["side"] != "RIGHT" || !sent["commit_id"].is_string() {
                    return refusal(422, "Validation Failed");
                }
                let mut comment = remark(self.line_comments.len(), us, sent["body"].as_str().unwrap());
                (comment["path"], comment["line"]) = (sent["path"].clone(), sent["line"].clone());
                self.line_comments.push(comment.clone());
                ResponseTemplate::new(201).set_body_json(comment)
            }
            ["PATCH", "pulls", "comments", id] => {
                edit(&mut self.line_comments[id.parse::<usize>().unwrap()], us, &sent)
            }
            ["GET", "issues", _, "comments"] => page(&self.comments, request, api),
            ["GET", "collaborators", "ann", "permission"] => {
                found(&json!({"permission": "write", "role_name": "maintain"}))
            }
            ["GET", "collaborators", "rita", "permission"] => {
                found(&json!({"permission": "read", "role_name": "triage"}))
            }
            ["POST", "pulls", number, "reviews"] => {
                let mut review = remark(self.reviews.len(), us, sent["body"].as_str().unwrap());
                (review["event"], review["commit_id"], review["pull"]) =
                    (sent["event"].clone(), sent["commit_id"].clone(), json!(number));
                self.reviews.push(review.clone());
                found(&review)
            }
            ["PUT", "pulls", _, "reviews", id] => edit(&mut self.reviews[id.parse::<usize>().unwrap()], us, &sent),
            _ => refusal(404, "Not Found"),
        }
    }
}

fn edit(remark: &mut Value, editor: &str, sent: &Value) -> ResponseTemplate {
    if remark["user"]["login"] != editor {
        return refusal(403, "Resource not accessible by integration");
    }
    remark["body"] = sent["body"].clone();
    ResponseTemplate::new(200).set_body_json(remark)
}

fn page(items: &[Value], request: &Request, api: &str) -> ResponseTemplate {
    let number =
        request.url.query_pairs().filter(|(key, _)| key == "page").last().map_or(1, |(_, page)| page.parse().unwrap());
    let answer = ResponseTemplate::new(200).set_body_json(items.chunks(PAGE).nth(number - 1).unwrap_or_default());
    let link = |page| format!("<{api}{}?{}&page={page}>", request.url.path(), request.url.query().unwrap_or_default());
    if number * PAGE < items.len() {
        answer.insert_header("link", format!(r#"{}; rel="first", {}; rel="next""#, link(1), link(number + 1)))
    } else {
        answer
    }
}
