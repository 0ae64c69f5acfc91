//! `--dry-run`: says what a review would send to the models, and sends nothing.

use breaker_models::{BYTES_PER_TOKEN, Model, ModelClient};
use itertools::Itertools;

use super::change::ReviewedChange;
use super::persona_requests::{PersonaRequests, PlannedRequest, price};
use super::personas::open_units;
use crate::exit::Fatal;
use crate::record::Record;

/// Each request is saved in the record, to be read there.
pub(super) async fn list_requests(
    change: &ReviewedChange,
    record: &mut Record,
    client: &ModelClient,
) -> Result<String, Fatal> {
    let (settings, requests) = (record.settings().clone(), PersonaRequests::new(change, record, client).await);
    let chain =
        |models: &[Model]| if models.is_empty() { "no model".to_owned() } else { models.iter().join(", then ") };
    let authors = chain(&settings.breaker.iter().chain(&settings.last_resort).cloned().collect_vec());
    let (mut lines, mut sizes) = (Vec::new(), Vec::new());
    for (number, PlannedRequest { persona, units, .. }) in (1..).zip(requests.plan(&open_units(change, record)).1) {
        let (request, sources) = requests.first_request(persona, &units);
        let text = request.prompt();
        let path = record.save(format!("requests/{number}-{persona}.md"), &text)?;
        lines.push(format!(
            "The {persona} persona's request, of about {} tokens, to {authors}",
            text.len() / BYTES_PER_TOKEN
        ));
        lines.extend([format!("  holds parts of  {}", sources.join(", ")), format!("  is saved as     {path}")]);
        sizes.push(text.len());
    }
    lines.push(match sizes.len() {
        0 => "No persona would be asked.".to_owned(),
        count => format!("With its answers, {}.", price(count, sizes.iter().sum())),
    });
    lines.push("A persona may ask for any other file of base or head, except one that looks like a secret.".to_owned());
    lines.push(format!(
        "Each verified failure would go to {}, with its test and its part of the change.",
        chain(&settings.judge)
    ));
    lines.extend(record.gaps.iter().map(|gap| format!("Could not check: {}", gap.cause)));
    lines.push(format!("Nothing was sent, and nothing was reviewed. `{}` does that.", record.resume_command()));
    Ok(lines.join("\n") + "\n")
}
