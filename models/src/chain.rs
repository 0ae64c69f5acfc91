//! The models that are tried in turn for one role, and what comes of asking them.

use crate::failure::ModelFailure;
use crate::model::Model;

#[derive(Debug, Clone, Default)]
pub struct ModelChain {
    pub models: Vec<Model>,
    /// Follows an exhausted chain, unless quota was the reason.
    pub last_resort: Option<Model>,
}

#[derive(Debug)]
pub struct ModelAnswer<T> {
    pub value: T,
    pub model: Model,
    pub is_last_resort: bool,
}

/// How each model of a chain failed.
#[derive(Debug, Clone)]
pub struct ChainFailure(pub(crate) Vec<(Model, ModelFailure)>);

impl<T> ModelAnswer<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> ModelAnswer<U> {
        ModelAnswer { value: convert(self.value), model: self.model, is_last_resort: self.is_last_resort }
    }
}

impl ChainFailure {
    /// Whether the answer is only still to come: handed off, or held back by a budget.
    pub fn is_pending(&self) -> bool {
        self.0.last().is_some_and(|(_, failure)| failure.is_pending())
    }

    /// What is wrong, and what to do before resuming. `option` is the one that names this chain's models.
    pub fn advice(&self, option: &str) -> String {
        match self.0.last() {
            Some((_, ModelFailure::Waiting(request))) => {
                format!(
                    "the requests in {} are waiting for answers. Put one beside each",
                    request.parent().unwrap_or(request)
                )
            }
            Some((_, ModelFailure::OverBudget(option))) => format!("the budget is spent. Raise {option}"),
            _ => format!("{self}. Mend that or name another model with {option}"),
        }
    }
}

impl std::fmt::Display for ChainFailure {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let failures: Vec<_> = self.0.iter().map(|(model, failure)| format!("{model} {failure}")).collect();
        out.write_str(&failures.join("; "))
    }
}
