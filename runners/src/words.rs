//! The words and the variables of a command.

pub(crate) type Argv = Vec<String>;
pub(crate) type Env = Vec<(String, String)>;

/// An `Argv` of words, and of lists of words.
macro_rules! argv {
    ($($part:expr),* $(,)?) => { [$($crate::words::Words::words(&$part)),*].concat() };
}

pub(crate) trait Words {
    fn words(&self) -> Argv;
}

impl Words for str {
    fn words(&self) -> Argv {
        vec![self.to_owned()]
    }
}

impl Words for String {
    fn words(&self) -> Argv {
        vec![self.clone()]
    }
}

impl<T: Words> Words for [T] {
    fn words(&self) -> Argv {
        self.iter().flat_map(T::words).collect()
    }
}

impl<T: Words> Words for Vec<T> {
    fn words(&self) -> Argv {
        self[..].words()
    }
}

impl<T: Words + ?Sized> Words for &T {
    fn words(&self) -> Argv {
        T::words(self)
    }
}

pub(crate) fn env<const N: usize>(pairs: [(&str, &str); N]) -> Env {
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
}

pub(crate) fn overriding(mut env: Env, later: &Env) -> Env {
    env.retain(|(name, _)| later.iter().all(|(other, _)| name != other));
    [&env[..], later].concat()
}

pub(crate) fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_name.then(|| (name.to_owned(), value.to_owned()))
}
