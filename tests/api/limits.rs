//! Input past each stated limit, and small input that is built to grow, is refused within a cap on memory.

use std::io::Write;

use crate::import::send;
use crate::support::*;

const URL: &str = "https://example.com/";
const MB: usize = 1 << 20;

/// Only Linux tells a process's peak.
fn expect_little_memory(app: &App) {
    if cfg!(target_os = "linux") {
        assert!(app.memory_mb("VmHWM") < 200.0, "{} MB", app.memory_mb("VmHWM"));
    }
}

#[tokio::test]
async fn each_field_of_a_link_has_its_limit() {
    let app = App::start().await;
    let names = |count: usize| (0..count).map(|n| json!(format!("n{n}"))).collect::<Value>();
    let many = |count, entry: Value| Value::from(vec![entry; count]);
    type OfSize<'a> = &'a dyn Fn(usize) -> Value;
    let limits: [(&str, usize, OfSize); 9] = [
        ("url", 8192, &|length| json!(format!("{URL}{}", "u".repeat(length - URL.len())))),
        ("code", 255, &|length| json!("é".repeat(length))),
        ("title", 1000, &|length| json!("é".repeat(length))),
        ("tags", 100, &|length| json!(["é".repeat(length)])),
        ("tags", 50, &names),
        ("aliases", 100, &names),
        ("rules", 50, &|count| many(count, json!({"when": {"os": ["iOS"]}, "url": URL}))),
        ("variants", 20, &|count| many(count, json!({"weight": 1, "url": URL}))),
        ("password", 1024, &|length| json!("p".repeat(length))),
    ];
    for (field, most, value) in limits {
        let create = |size| {
            let mut link = json!({"url": URL});
            link[field] = value(size);
            app.admin().post("/links", link)
        };
        for size in [most + 1, 15_000] {
            let refusal = create(size).await.expect(400);
            assert!(text(&refusal, "field").starts_with(field), "{refusal}");
        }
        create(most).await.expect(201);
    }
    expect_little_memory(&app);
}

#[tokio::test]
async fn a_batch_is_measured_before_it_is_parsed() {
    let app = App::start().await;
    let batch = |links: String| {
        let call = app.admin().call("POST", "/links/batch").header("idempotency-key", "k");
        call.body(format!(r#"{{"links":[{links}]}}"#))
    };
    let zeros = format!("{}0", "0,".repeat(7 * MB));
    batch(zeros.clone()).await.problem(400, "batch_too_large");
    let results =
        batch(format!(r#"{{"url":"{URL}"}},{{"tags":[{zeros}]}}"#)).await.expect(200)["results"].take();
    assert_eq!((&results[0]["link"]["url"], &results[1]["error"]["status"]), (&json!(URL), &json!(413)));
    expect_little_memory(&app);
}

#[tokio::test]
async fn a_row_cannot_multiply_itself() {
    let app = App::start().await;
    let (host, codes) = ("h".repeat(MB), |count| (0..count).map(|n| format!("a{n} |")).collect::<String>());
    for (column, cell) in
        [("aliases", codes(100_000)), ("aliases", codes(999)), ("custom links", codes(100_000))]
    {
        let file = format!("url,domain,{column}\n{URL},,\n{URL},{host},{cell}\n");
        let report = send(&app.admin(), "?dryRun=true", file).await.expect(200);
        assert_eq!(json!([report["created"], report["failed"][0]["line"]]), json!([1, 3]));
    }
    let refusal = send(&app.admin(), "", format!("url\n{URL}{}\n", "u".repeat(5 * MB))).await;
    assert!(refusal.problem(400, "unreadable_file").contains("4 MB"));
    expect_little_memory(&app);
}

/// One sheet, in which each cell shows the one stored text and each hyperlink names the id `id`. The one target has `r`.
fn workbook(text: &str, cells: usize, target: &str, id: &str, hyperlinks: usize) -> Vec<u8> {
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation = |name, target| {
        format!(
            r#"<Relationships><Relationship Id="r" Type="{kind}/{name}" Target="{target}"/></Relationships>"#
        )
    };
    let rows = format!("<row>{}</row>", r#"<c t="s"><v>0</v></c>"#.repeat(cells)).repeat(200);
    let links = format!(r#"<hyperlink ref="A1" r:id="{id}"/>"#).repeat(hyperlinks);
    let sheet = format!(
        r#"<worksheet xmlns:r="{kind}"><sheetData>{rows}</sheetData><hyperlinks>{links}</hyperlinks></worksheet>"#
    );
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in [
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml")),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{kind}"><sheets><sheet name="A" r:id="r"/></sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/a.xml")),
        ("xl/sharedStrings.xml", format!("<sst><si><t>{text}</t></si></sst>")),
        ("xl/worksheets/a.xml", sheet),
        ("xl/worksheets/_rels/a.xml.rels", relation("hyperlink", target)),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[tokio::test]
async fn a_workbook_cannot_multiply_its_texts_or_hyperlinks() {
    let (app, long) = (App::start().await, format!("{URL}{}", "u".repeat(100_000)));
    // One long target among many hyperlinks to others is no danger.
    assert_eq!(
        send(&app.admin(), "", workbook(URL, 1, &long, "other", 50_000)).await.expect(200)["created"],
        1
    );
    for (file, cause) in
        [(workbook(&long, 200, URL, "r", 1), "512 KB"), (workbook(URL, 1, &long, "r", 50_000), "hyperlinks")]
    {
        assert!(send(&app.admin(), "", file).await.problem(413, "too_large").contains(cause));
    }
    expect_little_memory(&app);
}
