//! Every source's file, and the ways in which people save one.

use std::io::Write;

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::*;

fn calendar(zone: &str, order: Option<DateOrder>) -> Calendar {
    Calendar { zone: TimeZone::get(zone).unwrap(), order }
}

/// Each row as JSON, with its line and without what is unset.
fn rows(bytes: impl AsRef<[u8]>) -> Result<Vec<Value>> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    let mut rows = Vec::new();
    Source::survey(file, calendar("UTC", None))?.read(|line, item| {
        let mut row = match item {
            Item::Link(entry) => {
                let name =
                    |name: &Name| format!("{}/{}", name.host.as_deref().unwrap_or_default(), name.code);
                let mut row = json!(entry.fields);
                row["names"] = entry.names.iter().map(name).collect();
                row["clicks"] = entry.imported.clicks.into();
                row["spent"] = entry.imported.spent.into();
                row["createdAt"] = json!(entry.imported.created_at);
                row["warnings"] = entry.warnings.len().into();
                row
            }
            Item::Unreadable(reason) => json!({ "failed": reason }),
            Item::Remark(remark) => json!({ "remark": remark }),
        };
        row["line"] = line.into();
        let unset = [json!(null), json!(""), json!([]), json!(0), json!(false)];
        row.as_object_mut().unwrap().retain(|_, value| !unset.contains(value));
        rows.push(row);
        Ok(())
    })?;
    Ok(rows)
}

/// The rows that are or were meant as links, without their lines.
fn links(bytes: impl AsRef<[u8]>) -> Value {
    let mut rows = rows(bytes).unwrap();
    rows.retain_mut(|row| row.as_object_mut().unwrap().remove("line").is_some() && row["remark"].is_null());
    rows.into()
}

const URL: &str = "https://example.com/a?b=1";
const DAY: &str = "2024-03-05T10:20:30Z";

#[test]
fn every_shorteners_csv_is_understood() {
    for (file, link) in [
        (
            "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n\
             2024-03-05T11:20:30+01:00,s.test,caf%C3%A9,https://s.test/caf%C3%A9,@,Menu,\"a, b|c\",7",
            json!({ "names": ["s.test/café"], "title": "Menu", "tags": ["a, b", "c"], "clicks": 7, "createdAt": DAY }),
        ),
        ("Long URL,Short code,Domain,Title,Tags\n@,k,,,\"a,b\"", json!({ "names": ["/k"], "tags": ["a,b"] })),
        ("source,target,hits\n/k/,@,3.1E+01", json!({ "names": ["/k"], "clicks": 31 })),
        ("@,k,One\n", json!({ "names": ["/k"], "title": "One" })),
        ("@,k,https://example.com/\n", json!({ "names": ["/k"], "title": "https://example.com/" })),
        (
            "keyword,url,title,timestamp,ip,clicks\nk,@,NULL,2024-03-05 10:20:30,192.0.2.1,4",
            json!({ "names": ["/k"], "clicks": 4, "createdAt": DAY }),
        ),
        (
            "Short link,Destination URL,Clicks,Created at,Tags,Archived\n\
             https://d.test/x/y,@,9,2024-03-05T10:20:30.000Z,\"'-a, b|c\",Yes",
            json!({ "names": ["d.test/x/y"], "clicks": 9, "createdAt": DAY, "tags": ["-a", "b|c"], "warnings": 1 }),
        ),
        (
            "Link,Custom Link,Date created,Title,Destination URL,Engagements,Status\n\
             b.test/3xY,b.test/fair,2024-03-05T10:20:30+0000,T,@,\"1,204\",Active",
            json!({ "names": ["b.test/fair", "b.test/3xY"], "title": "T", "clicks": 1204, "createdAt": DAY }),
        ),
        (
            "Bitlink,Custom Bitlink,Long URL,Clicks,Status\nhttps://b.test/3xY,,@,0,Deleted",
            json!({ "names": ["b.test/3xY"], "disabled": true, "warnings": 1 }),
        ),
        ("Target,Source,URL\nStudents,,@", json!({})),
        ("Seite;Titel\n@;Erste Seite", json!({ "title": "Erste Seite" })),
    ] {
        let mut link: Value = link;
        link["url"] = URL.into();
        assert_eq!(links(file.replace('@', URL)), json!([link]), "{file}");
    }
}

#[test]
fn every_shorteners_json_is_understood() {
    for (file, link) in [
        (
            json!({ "shortUrls": { "pagination": { "totalItems": 1 }, "data": [{
                "shortCode": "k", "shortUrl": "https://s.test/k", "longUrl": URL, "dateCreated": DAY, "domain": null,
                "tags": ["a|b"], "meta": { "validSince": null, "validUntil": DAY, "maxVisits": 9 },
                "visitsSummary": { "total": 5, "nonBots": 3 }, "hasRedirectRules": true,
            }] } }),
            json!({ "names": ["s.test/k"], "tags": ["a|b"], "createdAt": DAY, "expiresAt": DAY, "maxClicks": 9,
                    "clicks": 3, "spent": 5, "warnings": 1 }),
        ),
        (
            json!({ "stats": { "total_links": "1" }, "links": { "link_1": {
                "shorturl": "https://y.test/go/k", "url": URL, "timestamp": "2024-03-05 10:20:30", "clicks": "2",
            } } }),
            json!({ "names": ["y.test/k"], "createdAt": DAY, "clicks": 2 }),
        ),
        (
            json!({ "total": 1, "data": [{
                "address": "k", "target": URL, "link": "https://k.test/k", "description": "'=D", "visit_count": 6,
                "banned": false, "password": true, "expire_in": null, "created_at": DAY,
            }] }),
            json!({ "names": ["k.test/k"], "title": "'=D", "clicks": 6, "createdAt": DAY, "disabled": true, "warnings": 1 }),
        ),
        (
            json!([{ "shortlink": "k", "longlink": URL, "hits": 1, "expiry_time": 1_709_634_030, "notes": "N" }]),
            json!({ "names": ["/k"], "title": "N", "clicks": 1, "expiresAt": DAY }),
        ),
        (json!({ "shortlink": "k", "longlink": URL, "expiry_time": 0 }), json!({ "names": ["/k"] })),
        (json!([URL]), json!({})),
    ] {
        let mut link: Value = link;
        link["url"] = URL.into();
        assert_eq!(links(file.to_string()), json!([link]), "{file}");
        assert_eq!(links(format!("{file:#}\n{file:#}")), json!([link, link]), "{file}");
    }
}

#[test]
fn a_sheet_reads_the_same_however_it_was_saved() {
    let clean =
        "url,code,title,created\nhttps://a.test/1,one,Café,2024-03-25\nb.test/2,two,-Two,2024-01-02\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        clean.replace(',', ";"),
        clean.replace(',', "\t").replace('\n', "\r"),
        clean.replace(',', ", ").replace("Café", "\"Café\""),
        clean.replace('\n', ",\r\n\r\n,,,\r\n"),
        format!("\u{feff}{clean}Total,,,\n{}", &clean[..23]),
        format!("sep=;\n[Links]\nSource;https://c.test\n\n{}", clean.replace(',', ";")),
        clean.replace("url,code,title,created", " Long_URL ,SHORT CODE,Title,Date Created (UTC)"),
        clean.replace("2024-03-25", "25/03/2024").replace("2024-01-02", "02/01/2024"),
        clean.replace("2024-03-25", "3/25/24").replace("2024-01-02", "1/2/24"),
        clean.replace("-Two", "'-Two"),
    ];
    assert_eq!(links(clean)[1]["url"], "https://b.test/2");
    for file in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(links(&file), links(clean), "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn a_comma_in_a_list_of_urls_is_part_of_the_url() {
    let urls = json!([{ "url": "https://a.test/@1,2;3" }, { "url": "https://b.test" }]);
    for top in ["", "URL\n", "My links\n\n"] {
        assert_eq!(links(format!("{top}https://a.test/@1,2;3\nb.test\n")), urls, "{top}");
    }
}

#[test]
fn a_row_is_reported_with_the_line_it_starts_on() {
    let file = b"url,title,clicks\r\n\r\na.test,\"two\r\nlines\",1\r\nb.test,x,1.5\r\n\r\nc.test,\xe9,\r\nd.test/a,b,3,4\r\n,x,";
    let rows = rows(file).unwrap();
    assert_eq!(rows.iter().map(|row| row["line"].as_u64().unwrap()).collect::<Vec<_>>(), [3, 5, 7, 8, 9]);
    for (row, fault) in rows[1..].iter().zip(["whole number", "UTF-8", "more cells", "no target"]) {
        assert!(row["failed"].as_str().unwrap().contains(fault), "{row}");
    }
}

#[test]
fn an_overlong_title_is_cut_and_mentioned() {
    let link = json!({ "url": "https://a.test", "title": "é".repeat(1000), "warnings": 1 });
    assert_eq!(links(format!("url,title\na.test,{}", "é".repeat(1001))), json!([link]));
}

#[test]
fn a_damaged_json_line_fails_alone() {
    let rows = rows("// links\n\n{\"url\":\"a.test\"}\n[]\n").unwrap();
    assert!(rows[0]["failed"].is_string() && rows[2]["failed"].is_string());
    assert_eq!(rows[1], json!({ "url": "https://a.test", "line": 3 }));
}

#[test]
fn a_fault_of_the_whole_file_is_named() {
    let long = format!("url,title\na.test,\"{}", "x\n".repeat(3 << 20));
    for (file, cause) in [
        (" \n", "empty"),
        ("\0\0\0\0", "not text"),
        ("<html>", "HTML"),
        ("PK\x03\x04", "xlsx"),
        ("name,age\nx,1\n", "No column of targets"),
        ("https://s.test/a,https://b.test\n", "Several columns"),
        ("url,date\na.test,2024-01-01\nb.test,01/02/2024\n", "\"01/02/2024\" on line 3"),
        ("url,title\na.test,\"open\nb.test,x\n", "line 2 opens a quote"),
        ("url,title\na.test,\"open\nhttps://b.test,\"x\"\n", "quote on line 2"),
        ("[{\"url\":\"a.test\"},\n{\"url\"", "not valid JSON"),
        ("{\n\"error\": \"Unauthorized\"\n}", "no list of links"),
        (&long, "line 2 is longer"),
    ] {
        let error = rows(file).unwrap_err();
        assert!(error.detail.contains(cause), "{}: {error}", quote(file));
    }
}

#[test]
fn dates_are_read_in_every_usual_spelling() {
    let berlin = calendar("Europe/Berlin", Some(DateOrder::Mdy));
    for text in [
        "2024-03-05 11:20:30",
        "2024-03-05t10:20:30z",
        "2024-03-05 10:20:30 UTC",
        "2024-03-05 15:50:30 +0530",
        "2024/03/05 02:50:30 -07:30",
        "5.3.2024 11:20:30",
        "3/5/2024, 11:20:30 AM",
        "March 5th, 2024 at 3:20:30 pm +05",
        "05-Mar-24 11:20:30",
        "Tue, 05 Mar 2024 10:20:30 GMT",
        "Tue Mar 05 2024 11:20:30 GMT+0100 (Central European Standard Time)",
        "1709634030",
        "1709634030000",
        "45356,47256944",
    ] {
        assert_eq!(berlin.read(text).map(|time| time.unwrap().to_string()).as_deref(), Ok(DAY), "{text}");
    }
    for text in
        ["soon", "2024-02-30", "12", "2024-03-05 10:20 CET", "2024-03-05 10:20 +99999999", "NaN", "1/2"]
    {
        assert!(berlin.read(text).is_err(), "{text}");
    }
}

fn workbook(sheet: &str) -> Vec<u8> {
    let relationships = |list: &str| format!("<Relationships>{list}</Relationships>");
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation = |name, target| format!(r#"<Relationship Id="r" Type="{kind}/{name}" Target="{target}"/>"#);
    let book =
        format!(r#"<workbook xmlns:r="{kind}"><sheets><sheet name="A" r:id="r"/></sheets></workbook>"#);
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, content) in [
        ("_rels/.rels", relationships(&relation("officeDocument", "xl/workbook.xml"))),
        ("xl/workbook.xml", book),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>"#.into(),
        ),
        ("xl/_rels/workbook.xml.rels", relationships(&relation("worksheet", "worksheets/a.xml"))),
        ("xl/worksheets/a.xml", format!(r#"<worksheet xmlns:r="{kind}">{sheet}</worksheet>"#)),
        ("xl/worksheets/_rels/a.xml.rels", relationships(&relation("hyperlink", URL))),
    ] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_is_read_with_the_urls_behind_its_words() {
    let text = |cell, text| format!(r#"<c r="{cell}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let sheet = format!(
        r#"<sheetData><row r="1">{}</row><row r="3">{}{}</row><row r="4">{}<c r="C4"><v>2024</v></c></row>
           <row r="6">{}</row></sheetData><hyperlinks><hyperlink ref="B6" r:id="r"/></hyperlinks>"#,
        text("A1", "Spring links"),
        text("B3", "Link"),
        text("C3", "Code"),
        text("B4", "a.test"),
        text("B6", "Our page"),
    );
    let expected =
        [json!({ "url": "https://a.test", "names": ["/2024"], "line": 4 }), json!({ "url": URL, "line": 6 })];
    assert_eq!(rows(workbook(&sheet)).unwrap(), expected);
}

#[test]
fn a_workbook_that_unpacks_to_too_much_is_refused() {
    assert_eq!(rows(workbook(&" ".repeat(101 << 20))).unwrap_err().code, "too_large");
}

#[test]
fn a_list_of_urls_is_never_cut_at_a_separator() {
    let urls = ["https://a.test/plain", "https://a.test/@52.5,13.4,15z", "https://a.test/p?ids=1,2"];
    for mark in [",", ";", "|"] {
        let urls = urls.map(|url| url.replace(',', mark));
        assert_eq!(links(urls.join("\n")), json!(urls.each_ref().map(|url| json!({ "url": url }))));
        for doubtful in [&urls[1], &urls[1..].join("\n"), &format!("a.test/?f=id{mark}name{mark}age")] {
            assert!(rows(doubtful).unwrap_err().detail.contains("first line"), "{doubtful}");
        }
    }
    let link = json!({ "url": "https://a.test/x;y=1", "names": ["/k"], "title": "a b" });
    assert_eq!(links("https://a.test/x;y=1,k,a b"), json!([link]));
    let split = links("https://a.test,a,One\nhttps://a.test/@1,2,b,Two words");
    assert!(split[1]["failed"].as_str().unwrap().contains("more cells"));
}

#[test]
fn columns_are_read_or_named_as_ignored() {
    let link = json!({ "url": "https://a.test", "names": ["/k"], "expiresAt": DAY, "line": 2 });
    for header in ["URL,Key,Expiration", "Long URL,Custom name,Expires on"] {
        assert_eq!(json!(rows(format!("{header}\na.test,k,{DAY}")).unwrap()), json!([link]));
    }
    let file = format!("url,ip,Owner,Empty\n{}b.test,,Ann,\nc.test,,Bo,", "a.test,192.0.2.1,,\n".repeat(300));
    let remark = json!({ "remark": "These columns hold data and were not imported: \"Owner\"", "line": 302 });
    assert_eq!(rows(file).unwrap()[302..], [remark]);
}

#[test]
fn a_word_for_none_is_no_custom_link() {
    for none in ["-", "N/A", "none"] {
        let file = format!("Link,Custom Link,Destination URL\nb.test/3aD,{none},a.test");
        assert_eq!(links(file)[0]["names"], json!(["b.test/3aD"]));
    }
}

#[test]
fn a_url_that_is_shown_cut_comes_from_its_hyperlink_or_fails() {
    for shown in ["example.com/a...", "example.com/…"] {
        let row =
            |at| format!(r#"<row r="{at}"><c r="A{at}" t="inlineStr"><is><t>{shown}</t></is></c></row>"#);
        let hyperlinks = r#"<hyperlinks><hyperlink ref="A1" r:id="r"/></hyperlinks>"#;
        let links = links(workbook(&format!("<sheetData>{}{}</sheetData>{hyperlinks}", row(1), row(2))));
        assert_eq!(links[0]["url"], URL);
        assert!(links[1]["failed"].as_str().unwrap().contains("ellipsis"));
    }
}

#[test]
fn one_date_in_json_lines_shows_the_order_of_the_others() {
    let line = |date| format!("{}\n", json!({ "url": URL, "createdAt": date }));
    assert_eq!(links(line("05/03/2024 10:20:30") + &line("25/03/2024"))[0]["createdAt"], DAY);
}

#[test]
fn a_workbooks_dates_numbers_and_booleans_read_as_they_are_shown() {
    let text = |text: &str| format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#);
    let header = ["url", "created", "clicks", "disabled"].map(text).concat();
    let values = r#"<c s="1"><v>45356.430902777778</v></c><c><v>1.2E3</v></c><c t="b"><v>1</v></c>"#;
    let sheet = format!("<sheetData><row>{header}</row><row>{}{values}</row></sheetData>", text(URL));
    assert_eq!(
        links(workbook(&sheet)),
        json!([{ "url": URL, "createdAt": DAY, "clicks": 1200, "disabled": true }])
    );
}
