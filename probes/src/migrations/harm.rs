//! Says what harm migrations did to the rows that they were run over.

use itertools::Itertools;
use regex::regex;
use serde::Deserialize;

use super::rows::Tables;

/// One run of the new migrations.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Trial {
    /// The rows that the tests wrote.
    pub added: Tables,
    pub before: Tables,
    pub after: Tables,
    pub error: Option<String>,
    /// The markers that it passed.
    pub entered: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Trials {
    /// The smallest come first.
    pub made: Vec<Trial>,
    /// Why others could not be made.
    pub obstacles: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Harm {
    Fails {
        error: String,
    },
    LosesRows {
        table: String,
        before: usize,
        after: usize,
    },
    /// `word` is a part of the value, in lower case, that no table holds any more.
    LosesValue {
        table: String,
        column: String,
        value: String,
        word: String,
    },
}

impl Trial {
    /// A row or a value that has only moved, or whose table or column was renamed, is not lost.
    pub(super) fn harm(&self) -> Option<Harm> {
        match &self.error {
            Some(error) => Some(Harm::Fails { error: error.clone() }),
            None => self.lost_rows().or_else(|| self.lost_value()),
        }
    }

    fn lost_rows(&self) -> Option<Harm> {
        let total = |tables: &Tables| tables.values().map(Vec::len).sum::<usize>();
        self.added.iter().filter(|_| total(&self.after) < total(&self.before)).find_map(|(table, added)| {
            let (before, after) = (self.before.get(table)?.len(), self.after.get(table)?.len());
            // One that an older migration wrote may be taken back by a newer one.
            (after < added.len()).then(|| Harm::LosesRows { table: table.clone(), before, after })
        })
    }

    fn lost_value(&self) -> Option<Harm> {
        let values = |tables: &Tables| tables.values().flatten().flatten().map(|(_, value)| value).join(" ");
        let [before, after] = [&self.before, &self.after].map(|tables| values(tables).to_lowercase());
        // An id or a time may be spelt with other signs.
        let kept = regex!("[^a-z0-9]").replace_all(&after, "");
        let word_pattern = regex!("[a-z0-9]{3,}");
        let is_a_constant = |word: &str| ["none", "null", "true", "false"].contains(&word);
        // A number that is gone may have become a new one, as euros become cents.
        let has_new_numbers =
            regex!(r"\d+").find_iter(&after).any(|it| !before.contains(it.as_str()) && it.as_str() != "0");
        let is_lost = |word: &&str| {
            !(kept.contains(word) || is_a_constant(word) || has_new_numbers && word.parse::<u64>().is_ok())
        };
        let cells = self.added.iter().flat_map(|(table, rows)| rows.iter().flatten().map(move |cell| (table, cell)));
        let losses = cells.filter_map(|(table, (column, value))| {
            let word = word_pattern.find_iter(&value.to_lowercase()).map(|it| it.as_str()).find(is_lost)?.to_owned();
            Some((table, column, value, word))
        });
        // A word with digits may be another one in the next review.
        let (table, column, value, word) = losses.min_by_key(|(.., word)| word.contains(|it: char| it.is_numeric()))?;
        Some(Harm::LosesValue { table: table.clone(), column: column.clone(), value: value.clone(), word })
    }
}

#[cfg(test)]
mod tests {
    use super::super::rows::tests::tables;
    use super::*;

    fn harm(before: &[(&str, &str)], after: &[(&str, &str)]) -> Option<Harm> {
        Trial { added: tables(before), before: tables(before), after: tables(after), ..Default::default() }.harm()
    }

    #[test]
    fn what_is_renamed_moved_split_or_converted_is_not_lost() {
        assert_eq!(harm(&[("a", "'Ann Lee'")], &[("b", "'ann'"), ("c", "'LEE'")]), None);
        assert_eq!(harm(&[("a", "1|2")], &[("a", "1"), ("archive", "2")]), None);
        assert_eq!(harm(&[("a", "'0a1b2c3d'|None|125")], &[("a", "'0a1b-2c3d'|''|12499")]), None);
    }

    #[test]
    fn a_row_a_column_or_the_end_of_a_text_that_is_gone_is_lost() {
        let rows = Harm::LosesRows { table: "a".into(), before: 2, after: 1 };
        assert_eq!(harm(&[("a", "1|2")], &[("a", "1")]), Some(rows));
        for (value, after, word) in [("'Ann Lee'", "'Ann L'", "lee"), ("'tea'", "''", "tea"), ("1250", "0", "1250")] {
            let lost =
                Harm::LosesValue { table: "a".into(), column: "name".into(), value: value.into(), word: word.into() };
            assert_eq!(harm(&[("a", value)], &[("a", after)]), Some(lost));
        }
    }
}
