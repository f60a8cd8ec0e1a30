//! Markdown and differences, as the node prepares them for the page.

use serde_json::{Value, json};

use crate::support::*;

/// The steps in a short form: `(element=value` opens, and `)` closes.
fn outline(home: &Home, markdown: &str) -> String {
    let steps = home.http("POST", "/v1/text/markdown", &json!({"text": markdown})).json();
    let short = |step: &Value| match (step["step"].as_str().unwrap(), step["value"].as_str()) {
        ("open", Some(value)) => format!("({}={value} ", text(step, "element")),
        ("open", None) => format!("({} ", text(step, "element")),
        ("text", _) => text(step, "text"),
        _ => ")".into(),
    };
    steps.as_array().unwrap().iter().map(short).collect()
}

#[test]
fn markdown_becomes_elements_and_markup_stays_text() {
    let li = Home::new("li");
    for (markdown, expected) in [
        ("## Ports\n3. `a`\n4. **b**", "(h2 Ports)(ol=3 (li (code a))(li (strong b)))"),
        ("|a|\n|-|\n|1|", "(table (tr (th a))(tr (td 1)))"),
        ("- [x] shipped", "(ul (li (done )shipped))"),
        ("a <b onclick=x>b</b>", "(p a <b onclick=x>b</b>)"),
        ("<script>x</script>", "(pre <script>x</script>)"),
        (
            "[a](HTTPS://example.com) <li@example.com>",
            "(p (a=HTTPS://example.com a) (a=mailto:li@example.com li@example.com))",
        ),
        (
            "[a](javascript:x) [b](java&#115;cript:x) [c](//example.com) [d](是是是)",
            "(p (a a) (a b) (a c) (a d))",
        ),
        (
            "![a](data:image/png,x) ![b](http://example.com/b)",
            "(p (image a) (image=http://example.com/b b))",
        ),
    ] {
        assert_eq!(outline(&li, markdown), expected);
    }
}

#[test]
fn markdown_cannot_nest_or_multiply_without_bound() {
    let li = Home::new("li");
    let nested = outline(&li, &format!("{} deep", ">".repeat(20_000)));
    assert_eq!(nested, format!("{}deep{}", "(blockquote ".repeat(32), ")".repeat(32)));
    let huge = li.http("POST", "/v1/text/markdown", &json!({"text": "x".repeat((1 << 20) + 1)}));
    assert_eq!(huge.status, 413);
}

#[test]
fn differences_are_by_word_and_in_chinese_by_character() {
    let li = Home::new("li");
    let pairs = [
        ("Staging listens on port 8080", "Staging listens on port 8090"),
        ("Deploy on Friday nights only", "Deploy on Monday mornings only"),
        ("周五不发布🙂", "周四不发布🙂"),
        ("", "new"),
    ];
    let compared = li.http("POST", "/v1/text/differences", &json!({"pairs": pairs})).json();
    let short = |piece: &Value| match piece["side"].as_str().unwrap() {
        "old" => format!("[-{}]", text(piece, "text")),
        "new" => format!("[+{}]", text(piece, "text")),
        _ => text(piece, "text"),
    };
    let join = |pieces: &Value| pieces.as_array().unwrap().iter().map(short).collect::<String>();
    assert_eq!(
        compared.as_array().unwrap().iter().map(join).collect::<Vec<_>>(),
        [
            "Staging listens on port [-8080][+8090]",
            "Deploy on [-Friday nights][+Monday mornings] only",
            "周[-五][+四]不发布🙂",
            "[+new]"
        ]
    );
}
