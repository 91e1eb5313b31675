//! Classifies user agents, remembering the most recent few thousand.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use quick_cache::sync::Cache;
use siphasher::sip::SipHasher13;

use super::families::{BOT_WORDS, BROWSERS, CRAWLERS, FETCHERS, NEVER_IN_APP, SCRIPTS, SYSTEMS};
use crate::domain::stats::UNKNOWN;
use crate::domain::visitor::{Actor, Agent, Device, Os};

const REMEMBERED: usize = 16_384;
/// The longest real ones, from in-app browsers, are about half of this.
const LONGEST_READ: usize = 1024;

pub struct Agents {
    hasher: foldhash::quality::RandomState,
    known: Cache<u64, (Agent, u64)>,
}

impl Default for Agents {
    fn default() -> Self {
        Self { hasher: Default::default(), known: Cache::new(REMEMBERED) }
    }
}

impl Agents {
    /// What the agent is, and a hash of it that is the same on every node.
    pub fn identify(&self, user_agent: &[u8]) -> (Agent, u64) {
        let key = self.hasher.hash_one(user_agent);
        self.known.get(&key).unwrap_or_else(|| {
            let found = (classify(user_agent), SipHasher13::new().hash(user_agent));
            self.known.insert(key, found);
            found
        })
    }
}

#[derive(Clone, Copy)]
enum Table {
    Crawlers,
    Fetchers,
    BotWords,
    Scripts,
    Browsers,
    Systems,
    Shapes,
}

/// What an agent says of its device, or that it has none that we name.
const SHAPES: &[(&str, Device)] = &[
    ("smart-tv", Device::Unknown),
    ("smarttv", Device::Unknown),
    ("android tv", Device::Unknown),
    ("xbox", Device::Unknown),
    ("ipad", Device::Tablet),
    ("tablet;", Device::Tablet),
    ("mobi", Device::Mobile),
    ("phone", Device::Mobile),
    ("opera mini", Device::Mobile),
];

/// One automaton for the words of all tables, and for each word its table and place.
static WORDS: LazyLock<(AhoCorasick, Vec<(Table, usize)>)> = LazyLock::new(|| {
    fn words<T>(table: &[(&'static str, T)]) -> Vec<&'static str> {
        table.iter().map(|entry| entry.0).collect()
    }
    let tables = [
        (Table::Crawlers, words(CRAWLERS)),
        (Table::Fetchers, words(FETCHERS)),
        (Table::BotWords, BOT_WORDS.to_vec()),
        (Table::Scripts, words(SCRIPTS)),
        (Table::Browsers, words(BROWSERS)),
        (Table::Systems, words(SYSTEMS)),
        (Table::Shapes, words(SHAPES)),
    ];
    let automaton = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(tables.iter().flat_map(|(_, words)| words))
        .expect("the tables are far below the automaton's limits");
    let places = tables.iter().flat_map(|(table, words)| (0..words.len()).map(|place| (*table, place)));
    (automaton, places.collect())
});

/// The place of the earliest entry of each table that an agent holds.
struct Found([Option<usize>; 7]);

impl Found {
    fn scan(text: &[u8]) -> Self {
        let (automaton, places) = &*WORDS;
        let model = android_model(text);
        let mut found = [None::<usize>; 7];
        let mut model_says_bot = false;
        for word in automaton.find_overlapping_iter(text) {
            let (table, place) = places[word.pattern()];
            if matches!(table, Table::BotWords) {
                let (before, after) = (&text[..word.start()], &text[word.end()..]);
                let is_innocent = match BOT_WORDS[place] {
                    "bot" => {
                        // In-app browsers repeat the model and its maker further on.
                        model_says_bot |= model.contains(&word.start());
                        model_says_bot
                            || before.last_chunk::<2>().is_some_and(|start| start.eq_ignore_ascii_case(b"cu"))
                            || after.first().is_some_and(u8::is_ascii_lowercase)
                    }
                    "compatible;" => after.starts_with(b" MSIE") || after.starts_with(b" Konqueror"),
                    "http://" | "https://" => false,
                    _ => model.contains(&word.start()),
                };
                if is_innocent {
                    continue;
                }
            }
            let best = &mut found[table as usize];
            *best = Some(best.map_or(place, |best| best.min(place)));
        }
        Self(found)
    }

    fn get<T: Copy>(&self, table: Table, entries: &[(&str, T)]) -> Option<T> {
        self.0[table as usize].map(|place| entries[place].1)
    }
}

/// Where an Android browser names its phone, which may be called anything.
fn android_model(text: &[u8]) -> Range<usize> {
    let find =
        |word: &[u8]| text.windows(word.len()).position(|window| window[0] == word[0] && window == word);
    if !text.starts_with(b"Mozilla/5.0 (Linux;") {
        return 0..0;
    }
    find(b"Android").zip(find(b"AppleWebKit")).map_or(0..0, |(start, end)| start..end)
}

fn classify(user_agent: &[u8]) -> Agent {
    let text = user_agent[..user_agent.len().min(LONGEST_READ)].trim_ascii();
    let found = Found::scan(text);
    let browser = found.get(Table::Browsers, BROWSERS);
    let may_be_in_app = browser.is_some_and(|name| !NEVER_IN_APP.contains(&name));
    let crawler = found
        .get(Table::Crawlers, CRAWLERS)
        .or(found.get(Table::Fetchers, FETCHERS).filter(|_| !may_be_in_app));
    let script = found.get(Table::Scripts, SCRIPTS).filter(|_| browser.is_none());
    let has_bot_word = found.0[Table::BotWords as usize].map(|place| BOT_WORDS[place]);
    // Libraries often give their home page; anything more is a crawler built on one.
    let is_library = script.is_some() && has_bot_word.is_none_or(|word| word.contains([':', '.', ';']));

    let os = found.get(Table::Systems, SYSTEMS).unwrap_or_default();
    let device = found.get(Table::Shapes, SHAPES).unwrap_or(match os {
        Os::Android | Os::HarmonyOs => Device::Tablet,
        Os::Ios | Os::KaiOs => Device::Mobile,
        Os::Unknown => Device::Unknown,
        _ => Device::Desktop,
    });
    let (actor, name) = if crawler.is_some() || has_bot_word.is_some() && !is_library {
        (Actor::Crawler, crawler)
    } else if script.is_some() || browser.is_none() && (os == Os::Unknown || !text.starts_with(b"Mozilla/")) {
        (Actor::Script, script)
    } else if os == Os::Android && browser == Some("Safari") {
        (Actor::Person, Some("Android Browser"))
    } else {
        (Actor::Person, browser)
    };
    Agent { actor, device, os, browser: name.unwrap_or(UNKNOWN) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_user_agents_are_told_apart() {
        let cases =
            include_str!("agents.tsv").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        for case in cases {
            let (expected, user_agent) = case.split_once('\t').unwrap();
            let agent = classify(user_agent.as_bytes());
            let found = match agent.actor {
                Actor::Person => format!("{}, {}, {}", agent.browser, agent.os.name(), agent.device.name()),
                Actor::Script => format!("script {}", agent.browser),
                Actor::Crawler => format!("crawler {}", agent.browser),
            };
            assert_eq!(found, expected, "{user_agent}");
        }
    }

    #[test]
    fn an_empty_or_garbled_agent_is_not_a_person() {
        for user_agent in [&b""[..], b"  ", b"\xff\xfe", &[b'('; 9000]] {
            assert_eq!(classify(user_agent).actor, Actor::Script);
        }
    }

    #[test]
    fn ever_new_agents_do_not_grow_the_table() {
        let agents = Agents::default();
        for number in 0..3 * REMEMBERED {
            agents.identify(format!("app/{number}").as_bytes());
        }
        assert!(agents.known.len() <= REMEMBERED);
    }
}
