//! Reads `setup.cfg` and `tox.ini`.

/// Each value is a list of lines.
#[derive(Default)]
pub(super) struct Ini(Vec<IniValue>);

struct IniValue {
    section: String,
    key: String,
    lines: Vec<String>,
}

impl Ini {
    pub(super) fn parse(text: &str) -> Self {
        let (mut entries, mut section) = (Vec::<IniValue>::new(), "");
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
            let mut value = line;
            if let Some(name) = line.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                section = name;
                continue;
            } else if !line.starts_with([' ', '\t'])
                && let Some((key, rest)) = line.split_once(['=', ':'])
            {
                entries.push(IniValue { section: section.to_owned(), key: key.trim().to_owned(), lines: Vec::new() });
                value = rest;
            }
            let value = value.split(" #").next().unwrap_or_default().trim();
            if let Some(entry) = entries.last_mut().filter(|entry| entry.section == section && !value.is_empty()) {
                entry.lines.push(value.to_owned());
            }
        }
        Self(entries)
    }

    pub(super) fn insert(&mut self, section: &str, key: &str, lines: Vec<String>) {
        self.0.push(IniValue { section: section.to_owned(), key: key.to_owned(), lines });
    }

    /// tox takes `setenv` and `set_env` alike, and setuptools a dash for an underscore.
    pub(super) fn get(&self, section: &str, key: &str) -> Option<&[String]> {
        let bare = |key: &str| key.replace(['_', '-'], "");
        self.section(section).find(|(own, _)| bare(own) == bare(key)).map(|(_, lines)| lines)
    }

    pub(super) fn section(&self, name: &str) -> impl Iterator<Item = (&str, &[String])> + use<'_> {
        let name = name.to_owned();
        self.0.iter().filter(move |entry| entry.section == name).map(|entry| (entry.key.as_str(), &entry.lines[..]))
    }

    pub(super) fn sections(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| entry.section.as_str())
    }
}
