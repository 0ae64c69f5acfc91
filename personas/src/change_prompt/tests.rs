use breaker_change::Document;
use breaker_change::testing::change;

use super::*;

const ROOMY: ContextWindow = ContextWindow { tokens: 120_000 };

#[test]
fn a_prompt_has_docs_callers_decisions_and_a_test_to_imitate() {
    let around = [
        ("pyproject.toml", ""),
        ("shop/cart.py", "from shop.tax import rate\ndef total(net):\n    return net * rate()\n"),
        ("tests/test_tax.py", "def test_rate():\n    assert rate()\n"),
        ("docs/adr/0007-tax.md", "The rate is never zero."),
        ("docs/faq.md", "At any rate, this is about something else."),
    ];
    let (change, _scratch) = change(
        &[&around[..], &[("shop/tax.py", "def rate():\n    return 1\n")]].concat(),
        &[&around[..], &[("shop/tax.py", "def rate(zone=None):\n    'Never zero.'\n    return 0\n")]].concat(),
    );
    let project = Project::owning(&change.head, "shop/tax.py".into(), Default::default()).unwrap();
    let example = Document { name: around[2].0.to_owned(), text: around[2].1.to_owned() };
    let guide = |_: &Project, _: &[&ChangeUnit]| TestGuide { examples: vec![example.clone()], ..Default::default() };
    let builder = ChangePromptBuilder::new(change.into(), &[project], &[].into());
    insta::assert_snapshot!(builder.around(&[], Reader::Persona(&guide), ROOMY).text);
}

#[test]
fn secrets_are_withheld_and_what_does_not_fit_is_named() {
    let key = format!("KEY = '''-----BEGIN PRIVATE KEY-----\n{}\n'''\ndef sign(): pass", "A".repeat(64));
    let huge = "-- hunter2\n".repeat(20_000);
    let (change, _scratch) = change(
        &[],
        &[
            ("app/.env.local", "TOKEN=hunter2"),
            ("keys.py", &key),
            ("secrets.py", "x = 1"),
            ("dump.sql", &huge),
            ("a.md", &huge),
        ],
    );
    let builder = ChangePromptBuilder::new(change.into(), &[], &[].into());
    assert_eq!(builder.withheld, ["app/.env.local", "keys.py"]);
    assert_eq!(builder.split(builder.units.iter(), ROOMY).1[0].name, "dump.sql");
    let ChangePrompt { text, cut, .. } = builder.around(&[], Reader::Judge, ROOMY);
    assert_eq!(cut, ["a.md"]);
    assert!(!text.contains("hunter2") && !text.contains("AAAA") && text.contains("x = 1"));
}

#[test]
fn a_prompt_has_what_the_changed_lines_call_and_nothing_that_only_shares_a_name() {
    let filler = format!("def unrelated():\n    import waste\n    return '{}'\n", "waste ".repeat(800));
    let tax = |call| {
        format!(
            "# Copyright waste\nfrom shop.fees import flat, tiered\n{filler}def decode(net):\n    return {call}(net)\n"
        )
    };
    let fees = format!("def flat(net):\n    return 'was called'\ndef tiered(net):\n    return 'is called'\n{filler}");
    let around = [
        ("pyproject.toml", "[project]\ndependencies = ['kept']\n[tool.ruff]\nname = 'waste'"),
        ("shop/fees.py", &*fees),
        ("shop/urls.py", "from shop import tax\nurls = [path('routed/', tax.decode)]\n"),
        ("shop/cart.py", "from shop import tax\ndef total():\n    # decode waste\n    return tax.decode('paid')\n"),
        ("shop/mail.py", "def read(waste):\n    return waste.decode()\n"),
        ("dist/cart.py", "from shop.tax import decode\ndef total():\n    return decode('waste')\n"),
        ("README.md", "Some waste.\n\n`decode` is promised."),
        ("README.zh-CN.md", "`decode` waste"),
        (".github/ISSUE_TEMPLATE/bug.md", "`decode` waste"),
    ];
    let (old, new) = (tax("flat"), tax("tiered"));
    let side = |tax| [&around[..], &[("shop/tax.py", tax)]].concat();
    let (mut change, _scratch) = change(&side(&old), &side(&new));
    change.files[0].patch =
        "+++ b/shop/tax.py\n@@ -7 +7 @@\n-    return flat(net)\n+    return tiered(net)\n".to_owned();
    let project = Project::owning(&change.head, "shop/tax.py".into(), Default::default()).unwrap();
    let examples = vec![Document { name: "tests/test_a.py".to_owned(), text: String::new() }];
    let guide = |_: &Project, _: &[&ChangeUnit]| TestGuide { examples: examples.clone(), ..Default::default() };
    let builder = ChangePromptBuilder::new(change.into(), &[project], &[].into());
    let text = builder.around(&[], Reader::Persona(&guide), ROOMY).text;
    let wanted = ["was called", "is called", "routed/", "paid", "is promised", "kept"];
    assert!(wanted.iter().all(|part| text.contains(part)) && !text.contains("waste"), "{text}");
}
