//! Enums that people and models spell out.

/// Declares an enum that is written in kebab case, read in any letter case, and lists its words when one is wrong.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* $visibility:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, strum::Display, strum::VariantArray)]
        #[serde(try_from = "String", into = "String")]
        #[strum(serialize_all = "kebab-case")]
        $visibility enum $name { $($(#[$variant_meta])* $variant),+ }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let all = <Self as strum::VariantArray>::VARIANTS;
                let words: Vec<String> = all.iter().map(Self::to_string).collect();
                let position = words.iter().position(|known| known.eq_ignore_ascii_case(word.trim()));
                position.map(|index| all[index]).ok_or_else(|| format!("{word:?} is not one of {}", words.join(", ")))
            }
        }

        $crate::stored_as_text!($name);
    };
}

/// Gives a type that has `FromStr` and `Display` what `#[serde(try_from = "String", into = "String")]` needs.
#[macro_export]
macro_rules! stored_as_text {
    ($name:ident) => {
        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    };
}
