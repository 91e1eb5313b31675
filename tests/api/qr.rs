//! The browser tests decode the images.

use crate::support::*;

#[tokio::test]
async fn a_qr_code_has_the_size_and_colours_asked_for_and_counts_no_click() {
    let app = App::start().await;
    let link = app.link_to("fair/2030", "https://example.com/").await;
    let qr = |query: &str| app.admin().get(&format!("/links/{}/qr?{query}", text(&link, "id")));

    let svg = qr("size=300&color=%234f46e5").await;
    assert_eq!(svg.header("content-type"), "image/svg+xml");
    assert_eq!(svg.header("content-disposition"), r#"inline; filename="fair_2030.svg""#);
    assert!(svg.text().contains(r#"width="300""#) && svg.text().contains("#4f46e5"));

    let png = png::Decoder::new(std::io::Cursor::new(qr("format=png&size=301&background=ffeedd").await.body));
    let png = png.read_info().unwrap();
    assert_eq!(png.info().size(), (301, 301));
    assert_eq!(png.info().palette.as_deref(), Some(&[0xff, 0xee, 0xdd, 0, 0, 0][..]));

    for (query, field) in [
        ("size=5", "size"),
        ("size=99999", "size"),
        ("color=red", "color"),
        ("color=ffffff", "color"),
        ("format=gif", "format"),
    ] {
        assert_eq!(qr(query).await.expect(400)["field"], field);
    }
    app.expect_clicks(&link, 0).await;
}
