//! Takes colour out of what a runner says. The sandbox does not turn it off, since a project's tests may check theirs.

use std::borrow::Cow;

use regex::regex;

pub(crate) fn stripped(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}

/// XML has no place for the escape character. Some runners write it all the same, and others spell it out.
pub(crate) fn stripped_xml(report: &str) -> Cow<'_, str> {
    regex!(r"(?:\x1b|&#0*27;|&#x0*1[bB];|&amp#27;|#x1B)(?:\[[\d;?]*[A-Za-z])?").replace_all(report, "")
}
