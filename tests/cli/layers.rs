//! The modules of each crate form layers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::regex;

/// Each module at the top of the crate, and the first word of every path from the crate's root that it uses.
fn imports(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut imports = BTreeMap::<_, BTreeSet<_>>::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(Result::unwrap) {
        let path = file.relative_path();
        if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("tests.rs") {
            let module = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs").to_owned();
            let text = std::fs::read_to_string(file.path()).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let paths =
                regex!(r"\bcrate::(?:(\w+)|\{([^}]*))").captures_iter(code).map(|found| found.extract::<1>().1[0]);
            let used = paths.flat_map(|paths| paths.split(',')).filter_map(|path| path.trim().split(':').next());
            imports.entry(module.clone()).or_default().extend(used.filter(|used| *used != module).map(Into::into));
        }
    }
    imports
}

#[test]
fn no_modules_import_each_other() {
    for source in ["breaker", "change/src", "judge/src", "models/src", "personas/src", "probes/src", "runners/src"] {
        let mut left = imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join(source));
        assert!(left.values().any(|used| !used.is_empty()), "{source}");
        while let Some((lowest, _)) = left.iter().find(|(_, used)| used.iter().all(|other| !left.contains_key(other))) {
            left.remove(&lowest.clone());
        }
        assert!(left.is_empty(), "in {source}, these lie on a cycle or above one: {left:#?}");
    }
}
