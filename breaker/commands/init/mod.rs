//! `breaker init`: chooses a Breaker and a Judge from what the machine has, tries them, and saves them.

use breaker_models::{
    AvailableBackend, ChainFailure, Model, ModelChain, ModelFamily, ModelRequest, answer_schema, available_backends,
};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cli::InitArguments;
use crate::exit::{Exit, Fatal, usage};
use crate::settings::{Settings, user_config};
use crate::{questions, terminal};

const TRIAL_SECONDS: u64 = 120;

#[derive(Deserialize, JsonSchema)]
struct ReadyAnswer {
    #[serde(rename = "ready")]
    _ready: bool,
}

pub(crate) async fn run(arguments: &InitArguments) -> Result<Exit, Fatal> {
    let Some(path) = user_config::path() else { usage!("there is no home folder to save in; set XDG_CONFIG_HOME") };
    let saved = user_config::under(Settings::default())?;
    let backends = available_backends();
    let found = backends.iter().map(|backend| format!("{} (for {})", backend.found, backend.form)).join(", ");
    terminal::table(&[("found", if backends.is_empty() { "no key and no model program".to_owned() } else { found })]);

    let choose = async |option, given: &Option<Model>, other: Option<ModelFamily>| match given {
        Some(model) => Ok(model.clone()),
        None => {
            propose(
                option,
                backends.iter().find(|backend| backend.family.is_none() || backend.family != other),
                arguments.yes,
            )
            .await
        }
    };
    let breaker = choose("breaker", &arguments.breaker, arguments.judge.as_ref().and_then(Model::family)).await?;
    let judge = choose("judge", &arguments.judge, breaker.family()).await?;
    Settings { breaker: vec![breaker.clone()], judge: vec![judge.clone()], ..saved }.check(&[])?;
    terminal::table(&[("breaker", breaker.to_string()), ("judge", judge.to_string())]);
    let question =
        "Send each one small request, with none of your code, and save them? Reviews will then send them your code";
    match if arguments.yes { Some(true) } else { questions::confirm(question).await } {
        Some(true) => {}
        Some(false) => return terminal::print("Nothing was sent or saved.\n").map(|()| Exit::Success),
        None => usage!(
            "nothing was sent or saved, since nobody is there to agree. Add --yes to try these two and save them"
        ),
    }
    try_out([&breaker, &judge]).await?;
    user_config::save(&path, &breaker, &judge)?;
    terminal::print(&format!("Both answered. Saved in {}; run `breaker` in a repository.\n", path.display()))?;
    Ok(Exit::Success)
}

/// No model's name is built in, so an offer that needs one has to be completed by the user.
async fn propose(option: &str, backend: Option<&AvailableBackend>, is_unattended: bool) -> Result<Model, Fatal> {
    let suggestion = backend.map_or("", |backend| backend.form.trim_end_matches("[:NAME]").trim_end_matches("NAME"));
    let needs_a_name = suggestion.ends_with(':');
    let question = match suggestion {
        "" => format!("Model for --{option}, in a form that `breaker --help` lists"),
        _ if needs_a_name => format!("Model for --{option}: the name to follow `{suggestion}`, or another model"),
        _ => format!("Model for --{option} [{suggestion}]"),
    };
    let answer = if is_unattended { None } else { questions::ask(&question).await }.unwrap_or_default();
    let typed = Some(answer.trim()).filter(|typed| !typed.is_empty());
    let model = match typed.map(str::parse) {
        Some(Err(_)) if needs_a_name => format!("{suggestion}{}", answer.trim()).parse(),
        Some(parsed) => parsed,
        None => suggestion.parse().map_err(|_| match backend {
            Some(backend) => format!("breaker knows no model's name. Give it as --{option} {}", backend.form),
            None => format!(
                "nothing of a suitable family was found. Set a key or install a program, or give --{option} MODEL"
            ),
        }),
    };
    model.map_err(|problem| Fatal::Usage(format!("no model for --{option}: {problem}")))
}

pub(crate) async fn try_one(model: &Model) -> Result<(), ChainFailure> {
    let model_client = Settings { model_timeout: Some(TRIAL_SECONDS), ..Default::default() }.model_client(None);
    let request =
        ModelRequest::new("init", include_str!("trial.md"), r#"{"ready": true}"#, answer_schema::<ReadyAnswer>());
    model_client
        .ask::<ReadyAnswer>(&ModelChain { models: vec![model.clone()], last_resort: None }, &request)
        .await
        .map(drop)
}

async fn try_out(models: [&Model; 2]) -> Result<(), Fatal> {
    let mut problems = Vec::new();
    for model in models {
        problems.extend(try_one(model).await.err());
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Fatal::Unable(format!("nothing was saved: {}", problems.iter().join("; "))))
    }
}
