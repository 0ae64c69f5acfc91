use itertools::Itertools;

use super::*;

fn outline(language: Language, source: &str) -> String {
    let symbols = symbols(language, source).into_iter().skip(1).filter(|symbol| !symbol.is_test);
    symbols
        .map(|symbol| {
            let flags = [
                (symbol.public, " public"),
                (!symbol.marker.is_empty(), " markable"),
                (!symbol.docs.is_empty(), " documented"),
            ];
            format!(
                "{} {}{}",
                symbol.kind,
                symbol.qualified_name(language),
                flags.iter().filter(|flag| flag.0).map(|flag| flag.1).join("")
            )
        })
        .join("\n")
}

fn changed(language: Language, before: &str, after: &str) -> Vec<String> {
    let pairs = symbols(language, before).into_iter().zip_eq(symbols(language, after));
    pairs.filter(|(before, after)| before.fingerprint != after.fingerprint).map(|(symbol, _)| symbol.name).collect()
}

#[test]
fn rust_declarations() {
    let source = "/// Docs.\n#[derive(Clone)]\npub struct Rope<T>(T);\n\
                  impl<T> Rope<T> { pub const fn new() {} pub(crate) fn len(&self) {} }\n\
                  impl<'a, T> PartialEq<str> for &'a Rope<T> { fn eq(&self, _: &str) -> bool { true } }\n\
                  mod inner { static LIMIT: u8 = 1; macro_rules! m { () => {} } }\n\
                  #[cfg(test)]\nmod tests { fn helper() {} }";
    insta::assert_snapshot!(outline(Language::Rust, source), @r"
    type Rope public documented
    impl Rope
    function Rope::new public
    function Rope::len markable
    impl Rope
    function Rope::eq public markable
    constant LIMIT
    macro m
    ");
}

#[test]
fn javascript_declarations() {
    let source = "// Docs.\nexports.parse = function (text) { function step() {} };\nQueue.prototype.push = function () {};\n\
                  const LIMIT = 1, twice = x => x * 2;\nmodule.exports = function named() {};\nclass A { #hidden() {} get size() {} }\n\
                  app.get('/', () => 1);";
    insta::assert_snapshot!(outline(Language::JavaScript, source), @r"
    function parse public markable documented
    function parse.step markable
    function Queue.push public markable
    constant LIMIT
    function twice markable
    function named public markable
    type A
    function A.#hidden markable
    function A.size public markable
    function (callback) markable
    ");
}

#[test]
fn typescript_and_tsx_declarations() {
    let source = "/** Docs. */\nexport const Row = (props: Props) => <tr />;\nexport interface Props { id: number }\n\
                  export default class Table { private sort(): void {} render = () => null; }";
    insta::assert_snapshot!(outline(Language::Tsx, source), @r"
    function Row public markable documented
    type Props public
    type Table public
    function Table.sort markable
    function Table.render public markable
    ");
    assert_eq!(
        outline(Language::TypeScript, "export function id<T>(x: unknown) { return <T>x; }"),
        "function id public markable"
    );
}

#[test]
fn python_declarations() {
    let source = "LIMIT = 1\nclass Cache:\n    '''Docs.'''\n    @property\n    def size(self): return 1\n    def _evict(self): ...\n";
    insta::assert_snapshot!(outline(Language::Python, source), @r"
    constant LIMIT public
    type Cache public documented
    function Cache.size public markable
    function Cache._evict
    ");
}

#[test]
fn comments_and_layout_change_nothing() {
    assert!(
        changed(Language::Rust, "fn f(a: u8) { g(a) }", "/// New.\nfn f(\n  a: u8,\n) {\n  // Why.\n  g(a)\n}")
            .is_empty()
    );
    assert!(
        changed(Language::Python, "def f():\n    return 'a'", "def f():\n    '''New.'''\n    return \"a\"").is_empty()
    );
}

#[test]
fn only_the_innermost_symbol_changes() {
    assert_eq!(
        changed(Language::JavaScript, "function a() { function b() { 1 } }", "function a() { function b() { 2 } }"),
        ["b"]
    );
    assert_eq!(changed(Language::Rust, "#[derive(Eq)] struct A {}", "#[derive(Ord)] struct A {}"), ["A"]);
    assert_eq!(changed(Language::Python, "def f():\n  if a:\n    b\n    c", "def f():\n  if a:\n    b\n  c"), ["f"]);
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let source = format!("function f() {{ return {}1{} }}", "[".repeat(50_000), "]".repeat(50_000));
    assert_eq!(outline(Language::JavaScript, &source), "function f markable");
    let receiver = format!("package a\nfunc (r {}T) f() {{}}", "*".repeat(50_000));
    assert_eq!(outline(Language::Go, &receiver), "function T.f markable");
    let functions = format!("{}{}", "fn f() {".repeat(20_000), "}".repeat(20_000));
    assert_eq!(symbols(Language::Rust, &functions).len(), 251);
}

#[test]
fn punctuation_that_means_something_is_no_layout() {
    assert_eq!(changed(Language::Python, "def f():\n  return (x,)", "def f():\n  return (x)"), ["f"]);
    assert_eq!(
        changed(Language::Rust, "fn f() { [0; 3] } fn g() { vec![0; 3] }", "fn f() { [0, 3] } fn g() { vec![0, 3] }"),
        ["f", "g"]
    );
}

#[test]
fn go_has_methods_with_owners_and_docs() {
    let code = "package a\n\n// Rope is text.\ntype Rope[T any] struct{}\n\n// Cut cuts.\nfunc (r *Rope[T]) Cut() {}\n\nfunc helper() {}\n";
    let describe =
        |symbol: &Symbol| format!("{} {} {:?}", symbol.qualified_name(Language::Go), symbol.public, symbol.docs);
    let found: Vec<_> = symbols(Language::Go, code).iter().skip(1).map(describe).collect();
    assert_eq!(found, [r#"Rope true "// Rope is text.""#, r#"Rope.Cut true "// Cut cuts.""#, r#"helper false """#]);
}
