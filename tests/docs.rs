//! The manual keeps up with the program.

use std::path::Path;

#[test]
fn every_setting_is_in_the_manual_and_the_example() {
    for setting in linklet::config::SETTINGS {
        let name = setting.name;
        assert!(include_str!("../docs/configuration.md").contains(&format!("`{name}`")), "{name}");
        assert!(include_str!("../.env.example").contains(&format!("#{name}=")), "{name}");
    }
}

#[test]
fn every_link_between_pages_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for page in
        docs.chain([root.join("README.md")]).filter(|path| path.extension().is_some_and(|kind| kind == "md"))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{link} in {}", page.display());
            let has_heading = |line: &str| {
                line.starts_with('#')
                    && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == heading
            };
            assert!(
                heading.is_empty() || std::fs::read_to_string(&target).unwrap().lines().any(has_heading),
                "{link} in {}",
                page.display()
            );
        }
    }
}
