use super::*;
use crate::quote::QuoteOrigin;
use crate::testing::change;

fn functions(change: &Change) -> Vec<String> {
    let functions = change.symbols.iter().filter(|changed| changed.symbol.kind == SymbolKind::Function);
    functions.map(|changed| format!("{} {}", changed.change_kind, changed.key())).collect()
}

#[test]
fn symbols_are_added_modified_or_removed() {
    let (change, _scratch) = change(
        &[("a.rs", "fn same() {} fn edited() { 1 } fn gone() { 3 } fn before() { 4 }")],
        &[
            ("a.rs", "fn same() {} fn edited() { 2 } fn fresh() {} fn renamed() { 4 } #[test] fn t() {}"),
            ("tests/a.rs", "fn helper() {}"),
        ],
    );
    assert_eq!(
        functions(&change),
        [
            "modified a.rs: edited",
            "added a.rs: fresh",
            "modified a.rs: renamed",
            "removed a.rs: gone",
            "removed a.rs: before"
        ]
    );
}

#[test]
fn a_moved_function_is_not_new_but_a_namesake_is() {
    let (change, _scratch) = change(
        &[("a.py", "def moved(): 1\ndef reworked(): 1\ndef stays(): 1")],
        &[("a.py", "def stays(): 1"), ("b.py", "def moved(): 1\ndef reworked(): 2\ndef stays(): 1")],
    );
    assert_eq!(functions(&change), ["modified b.py: reworked", "added b.py: stays"]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_no_symbol() {
    let (change, _scratch) = change(
        &[("a.py", "def f():\n    return '''a\nb'''\n")],
        &[("a.py", "\u{feff}def f():\r\n    return '''a\r\nb'''\r\n")],
    );
    assert!(change.symbols.is_empty());
}

#[test]
fn markers_keep_python_docstrings_and_blocks_intact() {
    let (change, _scratch) = change(
        &[],
        &[("a.py", "def f():\n    'Docs.'\n    return 1\ndef g():\n    if x:\n        pass\ndef h(): pass\n")],
    );
    insta::assert_snapshot!(change.marked_files(Side::Head)[0].1, @r#"
    __import__("breaker_mark").Mark(4)
    def f():
        'Docs.'; _breaker_mark = __import__("breaker_mark").Mark(1)
        __import__("breaker_mark").Mark(5); return 1
    def g():
        __import__("breaker_mark").Mark(6)
        _breaker_mark = __import__("breaker_mark").Mark(2)
        if x:
            pass
    def h(): _breaker_mark = __import__("breaker_mark").Mark(3); pass
    "#);
}

#[test]
fn a_quote_is_own_only_if_this_change_said_it() {
    let (mut change, _scratch) = change(
        &[("a.rs", "/// Never panics\n/// on any input.\nfn f() {}")],
        &[("b.rs", "/// Never panics on\n/// any input.\n/// Rounds half up.\nfn f() {}")],
    );
    change.intent.why = Some("Stop leaking accounts.".to_owned());
    for (quote, source, origin) in [
        ("Never panics on any input.", "b.rs", QuoteOrigin::Old),
        ("Rounds half up.", "./b.rs:3", QuoteOrigin::Own),
        ("Rounds half up.", "head:b.rs", QuoteOrigin::Own),
        ("Stop leaking accounts", "--why", QuoteOrigin::Own),
        ("Stop leaking accounts", "b.rs", QuoteOrigin::Missing),
        ("Rounds half down.", "b.rs", QuoteOrigin::Missing),
        ("up", "b.rs", QuoteOrigin::Missing),
        ("root:x:0:0", "/etc/passwd", QuoteOrigin::Missing),
    ] {
        assert_eq!(change.origin_of(quote, source), origin, "{quote} in {source}");
    }
}

#[test]
fn only_known_prose_is_prose() {
    let role = |path: &str| ChangedFile { path: path.into(), ..Default::default() }.role();
    for path in ["README.MD", "docs/guide.rst", "LICENSE-MIT", "docs/shot.png"] {
        assert_eq!(role(path), FileRole::Prose, "{path}");
    }
    for path in ["requirements.txt", "Cargo.lock", "db/1.sql", "Makefile", "src/history.rs", "docs/conf.py"] {
        assert_eq!(role(path), FileRole::Product, "{path}");
    }
    let script = ChangedFile { path: "bin/license-check".into(), is_program: true, ..Default::default() };
    assert_eq!(script.role(), FileRole::Product);
}

/// The lines that need checking, with their signs.
fn to_check(path: &str, before: &str, after: &str) -> Vec<String> {
    let (change, _scratch) = change(&[(path, before)], &[(path, after)]);
    let sign = |line: &ChangedLine| if line.side == Side::Head { '+' } else { '-' };
    change.changed_lines().iter().map(|line| format!("{}{}", sign(line), line.text)).collect()
}

#[test]
fn comments_layout_annotations_and_dead_private_code_need_no_checking() {
    for (path, before, after) in [
        (
            "a.py",
            "def f(a, b=1):\n    return g(a, 'x')\n",
            "from typing import Any\n# Why.\ndef f(a: int, b: Any = 1) -> str:\n    '''Docs.'''\n    return (g(\n        a,\n        \"x\",\n    ))\n",
        ),
        ("a.py", "def _unused():\n    return 1\nx = 2\n", "x: int = 2\n"),
        (
            "a.ts",
            "export function f(a, b?) { return a.x }",
            "import type { A } from './a';\ninterface B { x: 1 }\nexport function f<T>(a: A, b?: T): B {\n  return a!.x as B;\n}\n",
        ),
        (
            "a.rs",
            "use a::B;\nfn unused() { g() }\npub fn f() { g(1) }",
            "/// Docs.\n#[inline]\npub fn f() {\n    g(1,)\n}\n#[cfg(test)]\nmod tests { #[test] fn t() { f() } }",
        ),
        (
            "a.go",
            "package a\nfunc F() int { return 1 }\nfunc unused() {}\n",
            "package a\n\n// F is one.\nfunc F() int {\n\treturn 1\n}\n",
        ),
    ] {
        assert_eq!(to_check(path, before, after), [""; 0], "{after}");
    }
}

#[test]
fn what_only_looks_harmless_needs_checking() {
    for (path, before, after, lines) in [
        ("a.py", "if a:\n    f()\n    g()\n", "if a:\n    f()\ng()\n", &["-g()", "+g()"][..]),
        ("a.py", "class A(Model):\n    x: int\n", "class A(Model):\n    x: str\n", &["-x: int", "+x: str"]),
        (
            "a.py",
            "@route\ndef f(a: int): g()\n",
            "@route\ndef f(a: str): g()\n",
            &["-@route", "-def f(a: int): g()", "+@route", "+def f(a: str): g()"],
        ),
        ("a.py", "x = (1,)\ny = (a + b) * c\n", "x = (1)\ny = (a + b) * c\n", &["-x = (1,)", "+x = (1)"]),
        ("a.py", "@before\ndef _guard():\n    stop()\n", "\n", &["-@before", "-def _guard():", "-stop()"]),
        ("a.py", "y = x\n", "y = x,\n", &["-y = x", "+y = x,"]),
        ("a.py", "from typing import Set\nf(Set)\n", "f(Set)\n", &["+f(Set)"]),
        (
            "a.js",
            "if (a) {\nf();\ng();\n} else {\nh();\n}",
            "if (a) {\nf();\n} else {\ng();\nh();\n}",
            &["-g();", "+g();"],
        ),
        ("a.js", "y = (a + b) * c", "y = a + b * c", &["-y = (a + b) * c", "+y = a + b * c"]),
        (
            "a.rs",
            "#[derive(Eq)]\npub struct A;",
            "#[derive(Ord)]\npub struct A;",
            &["-#[derive(Eq)]", "+#[derive(Ord)]"],
        ),
    ] {
        assert_eq!(to_check(path, before, after), lines, "{after}");
    }
}
