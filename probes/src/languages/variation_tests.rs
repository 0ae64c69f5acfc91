//! What each language makes of a test: its seeds, their edits, and the code that records.

use breaker_runners::Test;
use fastrand::Rng;
use itertools::Itertools;

use super::go::GoTests;
use super::javascript::JavaScriptTests;
use super::python::PythonTests;
use super::rust::RustTests;
use crate::variations::code::seeds::seeds_of;
use crate::variations::code::syntax::TestSyntax;
use crate::variations::code::test_file::TestFile;
use crate::variations::edits::EditSources;
use crate::variations::edits::examples::Examples;
use crate::variations::edits::hints::ChangeHints;

const MOCHA: JavaScriptTests = JavaScriptTests { runner: "mocha" };

fn file<'a>(syntax: &'a dyn TestSyntax, path: &str, code: &str) -> TestFile<'a> {
    let (name, path, code) = (String::new(), path.parse().unwrap(), code.to_owned());
    TestFile::read(syntax, Test { name, path, code, attach: None, own: None }).unwrap()
}

/// Those of the file's first test.
fn seeds(file: &TestFile) -> Vec<String> {
    let test = &file.tests()[0];
    seeds_of(file, &[], &file.parsed.text[test.start..test.node.range().end])
}

/// Those of the first seed.
fn variants(file: &TestFile) -> Vec<String> {
    let (hints, mut examples, seed) = (ChangeHints::default(), Examples::default(), seeds(file).remove(0));
    examples.add_file(file, &hints);
    let edits = EditSources { hints: &hints, examples }.edits_of(file, &seed, &mut Rng::with_seed(1));
    edits.into_iter().map(|edit| edit.made_to(&seed)).collect()
}

fn in_one_line(code: &str) -> String {
    code.split_whitespace().join(" ")
}

#[test]
fn a_table_gives_one_seed_for_each_row() {
    let rust = RustTests { dir: "".into() };
    let cases: [(&dyn TestSyntax, _, _, _); 5] = [
        (
            &PythonTests,
            "test_a.py",
            "ROWS = [('a', 1), pytest.param('b', 2, id='b')]\r\n@pytest.mark.parametrize('text, size', ROWS)\r\n\
             def test_size(text, shop, size):\r\n    assert shop.size(text) == size\r\n",
            "def test_size(shop): text = 'b' size = 2 assert shop.size(text) == size",
        ),
        (
            &MOCHA,
            "a.js",
            "it.each([['a', 1], ['b', 2]])('of %s', (text, n) => {\n  expect(size(text)).toBe(n);\n});",
            "it(\"of a case\", () => { const text = 'b'; const n = 2; expect(size(text)).toBe(n); });",
        ),
        (
            &MOCHA,
            "a.js",
            "it('a', () => { ['a', 'b'].forEach((text) => assert.ok(size(text))); });",
            "it('a', () => { ['b'].forEach((text) => assert.ok(size(text))); });",
        ),
        (
            &rust,
            "a.rs",
            "#[test] fn a() { let rows = vec![(\"a\", 1), (\"b\", 2)]; for (t, n) in rows { assert_eq!(size(t), n); } }",
            "#[test] fn a() { let rows = vec![(\"b\", 2)]; for (t, n) in rows { assert_eq!(size(t), n); } }",
        ),
        (
            &GoTests,
            "a_test.go",
            "package a\nvar rows = []row{{\"a\"}, {\"b\"}}\n\
             func TestA(t *testing.T) {\nfor _, r := range rows {\nif Size(r.text) != 1 {\nt.Fail()\n}\n}\n}",
            "func TestA(t *testing.T) { for _, r := range ([]row{{\"b\"}}) { if Size(r.text) != 1 { t.Fail() } } }",
        ),
    ];
    for (syntax, path, code, second) in cases {
        let seeds = seeds(&file(syntax, path, code));
        assert_eq!((seeds.len(), in_one_line(&seeds[1])), (2, second.to_owned()));
    }
}

#[test]
fn a_class_that_only_names_itself_goes_with_its_tests() {
    let kept = "def test_a():\n    assert f()";
    let other = "class TestB:\n    def h():\n        pass\n    def test_b(self):\n        assert TestB.h()";
    let file = file(&PythonTests, "test_a.py", &format!("{kept}\n\n{other}\n"));
    let codes = [(file.tests()[0].start, vec![kept.to_owned()])].into();
    assert_eq!(file.with_tests(&codes, |_, _| None), format!("{kept}\n"));
}

#[test]
fn independent_checks_are_varied_one_at_a_time() {
    let code = "def test_a():\n    shop = Shop()\n    assert shop.f(1)\n    assert shop.f(2)\n    shop.g()\n    assert shop.f(3)\n";
    let seeds = seeds(&file(&PythonTests, "test_a.py", code));
    assert_eq!(seeds[1], "def test_a():\n    shop = Shop()\n    assert shop.f(2)");
    assert_eq!(seeds.len(), 4);
}

#[test]
fn a_check_records_what_it_looks_at_and_not_what_it_expects() {
    let rust = RustTests { dir: "".into() };
    let cases: [(&dyn TestSyntax, _, _, &[&str]); 9] = [
        (
            &PythonTests,
            "test_a.py",
            "def test_a(self):\n    self.assertRaises(E, A, '')\n    with A('a') as f:\n        pass\n    \
             self.assertRaises(E, f.read)\n    assert f is None or f.ok",
            &["attempt(1): f.read()", "see(2, (f))"],
        ),
        (&MOCHA, "a.js", "it('a', () => { expect(t.has('a')).toBe(true); })", &["see(0, t.has('a'))"]),
        (
            &rust,
            "a.rs",
            "#[test] fn a() -> R { assert_eq!(f()?, Ok(P::new(1))); Ok(()) }",
            &["start(7, true)", "&[breaker_recorder::Subject(&(f()?)).text()]", "is_unfinished = false; Ok(())"],
        ),
        (
            &GoTests,
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) {\nif err != nil && err.Code() != 1 {\nt.Fail()\n}\n}",
            &["breakerSee(0, err) &&"],
        ),
        (
            &PythonTests,
            "test_a.py",
            "def test_a(self):\n    r = get()\n    self.assertEqual(Decimal('1'), r.total)\n    \
             with pytest.raises(E) as error:\n        put()\n    assert 'a' in str(error)",
            &["see(0, (r.total), (r))", "attempt(1) as error: put()", "see(2, )"],
        ),
        (
            &MOCHA,
            "a.js",
            "it('a', function (done) { request(app).get('/').expect('A', 'b').expect(200, done); })",
            &[
                "{\"waits\":false,\"mustEnd\":false,\"done\":0}",
                "get('/').expect((res) => breakerRecorder.see(0, res)).end(done)",
            ],
        ),
        (
            &JavaScriptTests { runner: "tape" },
            "a.js",
            "test('a', function (st) { st['throws'](function () { f(); }); st.deepEqual(g(1), { a: 1 }, 'b'); st.end(); })",
            &["\"waits\":true", "attempt(0, function () { f(); })", "see(1, g(1))"],
        ),
        (
            &rust,
            "a.rs",
            "#[test] fn a() { assert_eq!(vec![1], f(2)); shop().arg(\"-a\").assert().success().stdout(\"b\"); }",
            &["see(0, &[breaker_recorder::Subject(&(f(2))).text()])", "(&(shop().arg(\"-a\").output().map("],
        ),
        (
            &GoTests,
            "a_test.go",
            "package a\nfunc TestA(t *testing.T) {\nif got := F(); !reflect.DeepEqual(got, want) {\nt.Fatal(got)\n}\n\
             require.Equal(t, 1, G())\n}",
            &["if got := F(); breakerSee(0, got) && (", "if breakerSee(1, G()) { require"],
        ),
    ];
    for (syntax, path, code, pieces) in cases {
        let file = file(syntax, path, code);
        let recording = in_one_line(&file.recording(&seeds(&file)[0], 7, "").unwrap());
        assert!(pieces.iter().all(|piece| recording.contains(piece)), "{recording}");
    }
}

#[test]
fn an_edit_keeps_the_kind_of_a_value_and_leaves_expectations_alone() {
    let code = "def test_a():\n    shop = Shop(['tea'], 2)\n    expected = 'kept'\n    assert shop.list('a,b') == (expected, 7)\n\n\
                def test_b(user):\n    shop = Shop([], 1, is_open=False, owner=user)\n    shop.restock()\n";
    let variants = variants(&file(&PythonTests, "test_a.py", code));
    for piece in ["['tea', 'tea']", "Shop([], 2)", "'], 0)", "2, is_open=False)", "'a,,b'", "shop.restock()"] {
        assert!(variants.iter().any(|variant| variant.contains(piece)), "{piece}");
    }
    let is_legal = |variant: &String| {
        variant.contains("expected = 'kept'")
            && variant.contains("== (expected, 7)")
            && variant.contains("shop.list('")
            && !variant.contains("user")
            && !variant.contains("], -")
    };
    assert_eq!(variants.iter().find(|variant| !is_legal(variant)), None);
}

#[test]
fn a_word_is_spelt_so_that_a_cut_at_any_small_offset_splits_a_character() {
    let rust = RustTests { dir: "".into() };
    let variants = variants(&file(&rust, "a.rs", "#[test] fn a() { assert!(parse(\"12:kg\").is_ok()); }"));
    let words = variants.iter().filter_map(|code| code.split_once("\"12:")?.1.split('"').next()).collect_vec();
    let safe = (1..9).filter(|at| words.iter().all(|word| word.len() <= *at || word.is_char_boundary(*at)));
    assert_eq!(safe.collect_vec(), [0; 0]);
}

#[test]
fn a_request_is_first_tried_without_its_credentials() {
    let code =
        "it('a', async () => {\n  await request(app).get('/orders/1').set('Authorization', token).expect(200);\n});";
    let first = variants(&file(&MOCHA, "a.js", code)).into_iter().take(3).collect_vec();
    assert!(first.iter().any(|variant| variant.contains("get('/orders/1').expect(200)")), "{first:#?}");
}

#[test]
fn a_request_is_tried_as_another_user_and_with_an_id_that_nothing_has() {
    let code = "def test_a(user_client: Client, order):\n    assert user_client.get(f'/orders/{order.id}/total')\n\n\
                @pytest.mark.parametrize('own_client', [1])\ndef test_b(admin_client, own_client):\n    pass\n";
    let variants = variants(&file(&PythonTests, "test_a.py", code));
    for piece in ["(admin_client: Client, order):\n    assert admin_client.get(", "'/orders/999999/total'"] {
        assert!(variants.iter().any(|variant| variant.contains(piece)), "{piece}");
    }
    assert_eq!(variants.iter().find(|variant| variant.contains("own_client")), None);
}

#[test]
fn a_copy_keeps_only_what_its_test_needs() {
    let code = "import json\nimport os\n\n\ndef helper():\n    return os.sep\n\n\nclass Base:\n    def test_old(self):\n        pass\n\n\n\
                class TestA(Base):\n    def test_a(self):\n        json.dumps(1)\n\n    def test_b(self):\n        helper()\n\n\n\
                class TestC:\n    def test_c(self):\n        pass\n";
    let file = file(&PythonTests, "test_a.py", code);
    let codes = [(file.tests()[1].start, vec!["def test_new(self):\n        json.dumps(2)".to_owned()])].into();
    let expected = "import json\n\n\nclass Base:\n    pass\n\n\nclass TestA(Base):\n    def test_new(self):\n        json.dumps(2)\n";
    assert_eq!(file.with_tests(&codes, |_, _| None), expected);
}

#[test]
fn a_go_test_is_left_with_no_unused_name() {
    let code = "package a\n\nimport (\n\t\"strings\"\n\t\"testing\"\n\n\t\"shop/v2\"\n)\n\n\
                func TestA(t *testing.T) {\n\twant := 1\n\tgot, err := shop.F()\n\tt.Log(got)\n}\n";
    let expected = "package a import ( \"testing\" \"shop/v2\" ) func TestA(t *testing.T) { got, err := shop.F() _ = err t.Log(got) }";
    assert_eq!(in_one_line(&GoTests.finish(code.to_owned())), expected);
}
