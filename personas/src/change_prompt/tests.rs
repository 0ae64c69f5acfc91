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
    insta::assert_snapshot!(ChangePromptBuilder::new(change.into(), &[project], &[].into()).around(&[], ROOMY).text);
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
    let ChangePrompt { text, cut, .. } = builder.around(&[], ROOMY);
    assert_eq!(cut, ["a.md"]);
    assert!(!text.contains("hunter2") && !text.contains("AAAA") && text.contains("x = 1"));
}
