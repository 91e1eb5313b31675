//! Modules use only those below them, and the rules in `domain` touch nothing outside the program.

use std::path::{Path, PathBuf};

const TOP_TO_BOTTOM: [&str; 13] = [
    "cli", "server", "http", "service", "resolve", "clicks", "store", "config", "metrics", "memory", "clock",
    "priority", "domain",
];

fn files(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => Some(path.with_extension("rs")).filter(|file| file.exists()).into_iter().collect(),
    }
}

/// Each file of a module with its text, less its comments and tests.
fn sources(module: &str) -> Vec<(PathBuf, String)> {
    let read = |file: PathBuf| {
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        (file, code.lines().filter(|line| !line.trim_start().starts_with("//")).collect())
    };
    let all = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module));
    all.into_iter()
        .filter(|file| !file.iter().rev().take(2).any(|part| part == "tests.rs" || part == "tests"))
        .map(read)
        .collect()
}

#[test]
fn every_module_has_a_layer() {
    let mut declared: Vec<_> = include_str!("../src/lib.rs")
        .lines()
        .filter_map(|line| line.split("mod ").nth(1)?.strip_suffix(';'))
        .collect();
    declared.retain(|module| !TOP_TO_BOTTOM.contains(module));
    assert_eq!(declared, [""; 0]);
}

#[test]
fn dependencies_point_down() {
    for (level, module) in TOP_TO_BOTTOM.iter().enumerate() {
        for (file, text) in sources(module) {
            for used in text.split("crate::").skip(1) {
                let named = match used.strip_prefix('{') {
                    Some(group) => group.split(';').next().unwrap(),
                    None => used.split(|c: char| !c.is_alphanumeric()).next().unwrap(),
                };
                let upward = named
                    .split(|c: char| !c.is_alphanumeric())
                    .find(|name| TOP_TO_BOTTOM[..level].contains(name));
                assert_eq!(upward, None, "{} uses a module above it", file.display());
            }
        }
    }
}

#[test]
fn the_rules_do_no_io_and_read_no_clock() {
    for (file, text) in sources("domain") {
        for forbidden in ["tokio", "std::fs", "std::env", "TcpStream", "::now()", "async fn"] {
            assert!(!text.contains(forbidden), "{} has {forbidden}", file.display());
        }
    }
}

#[test]
fn only_the_store_speaks_to_a_database() {
    for (file, text) in
        TOP_TO_BOTTOM.iter().filter(|module| **module != "store").flat_map(|module| sources(module))
    {
        for forbidden in
            ["rusqlite", "tokio_postgres", "\"SELECT ", "\"INSERT ", "\"UPDATE ", "\"DELETE FROM"]
        {
            assert!(!text.contains(forbidden), "{} has {forbidden}", file.display());
        }
    }
}
