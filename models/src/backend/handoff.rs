//! `handoff:DIR`: requests become files, and anyone may put the answers beside them.

use std::fs;
use std::io::ErrorKind;

use async_trait::async_trait;
use camino::Utf8PathBuf;

use super::{AnswerText, Backend, BackendType, Detection, MAX_ANSWER_BYTES, too_long};
use crate::failure::ModelFailure;
use crate::request::ModelRequest;

pub(super) const TYPE: BackendType = BackendType {
    form: "handoff:DIR",
    parse: |dir| Ok(Box::new(Handoff(camino::absolute_utf8(dir).map_err(|_| "the folder is missing")?))),
    detection: Detection::None,
};

struct Handoff(Utf8PathBuf);

#[async_trait]
impl Backend for Handoff {
    fn argument(&self, _: &str) -> String {
        self.0.to_string()
    }

    fn is_one_model(&self) -> bool {
        false
    }

    /// The files are its memory, and whoever wrote an answer may correct it.
    fn identity(&self, _: &str) -> Option<String> {
        None
    }

    async fn ask(&self, request: &ModelRequest, _: usize) -> Result<AnswerText, ModelFailure> {
        // Named by content, so that an answer to an older version of the request is never taken for this one's.
        let stem = format!("{}-{}", request.role.replace(':', "-"), &request.identity[..12]);
        let (request_file, answer_name) = (self.0.join(format!("{stem}.request.md")), format!("{stem}.answer.json"));
        let unavailable = |error: std::io::Error| ModelFailure::Unavailable(format!("{}: {error}", self.0));
        match fs::read(self.0.join(&answer_name)) {
            Ok(answer) if answer.len() > MAX_ANSWER_BYTES => Err(too_long()),
            Ok(answer) => Ok(AnswerText { text: Ok(String::from_utf8_lossy(&answer).into_owned()), tokens: None }),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let text = format!("{}\n\nSave the answer beside this file, as `{answer_name}`.\n", request.prompt());
                fs::create_dir_all(&self.0).and_then(|()| fs::write(&request_file, text)).map_err(unavailable)?;
                Err(ModelFailure::Waiting(request_file))
            }
            Err(error) => Err(unavailable(error)),
        }
    }
}
