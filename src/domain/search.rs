//! Search: the words of a link, and whether a query's words each begin one of them.

use percent_encoding::percent_decode_str;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategoryGroup, UnicodeEmoji, UnicodeGeneralCategory};

use super::code::fold_case;
use super::link::{Link, Terms};
use super::target::{Parts, Target};
use super::{DomainId, Error, LinkId, Result, WorkspaceId};

/// Longer words are cut, in links and queries alike.
const WORD_BYTES: usize = 40;
const MAX_INDEXED_WORDS: usize = 4;
const MAX_QUERY_WORDS: usize = 200;

/// The words of a search. A link fits if each begins one of its words.
#[derive(Clone, Debug)]
pub struct Query(Vec<String>);

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > 60_000 {
            return Err(Error::invalid("invalid_filter", "q must be at most 60,000 bytes").on("q"));
        }
        let text = text.trim();
        let mut words = Vec::new();
        let mut add = |word: &str| words.push(word.to_owned());
        match url::Url::parse(text).ok().filter(url::Url::has_host) {
            Some(url) => url_words(url.as_str(), &mut add),
            None => text_words(text, &mut add),
        }
        // The longest words narrow a search most.
        words.sort_by(|one, other| other.len().cmp(&one.len()).then(one.cmp(other)));
        words.dedup();
        if words.len() > MAX_QUERY_WORDS {
            return Err(Error::invalid(
                "invalid_filter",
                format!("q must have at most {MAX_QUERY_WORDS} words"),
            )
            .on("q"));
        }
        Ok(Self(words))
    }

    pub fn fits(&self, link: &Link) -> bool {
        !self.0.is_empty() && self.missing_from(link).is_empty()
    }

    fn missing_from(&self, link: &Link) -> Vec<usize> {
        let mut missing: Vec<usize> = (0..self.0.len()).collect();
        link_words(link, &mut |word| missing.retain(|&at| !word.starts_with(&self.0[at])));
        missing
    }

    /// The words to ask the index for. Its answer is a superset, which [`Query::fits`] narrows.
    ///
    /// The index reads every link that has a prefix, so words that are common in `sample` are left out.
    pub fn telling_words(&self, sample: &[Link]) -> Vec<&str> {
        let mut counts = vec![sample.len(); self.0.len()];
        sample.iter().flat_map(|link| self.missing_from(link)).for_each(|at| counts[at] -= 1);
        let mut words: Vec<(usize, &String)> = counts.into_iter().zip(&self.0).collect();
        words.sort_by_key(|word| word.0);
        let rare = words.iter().filter(|word| word.0 * 200 <= sample.len()).count();
        let kept = if rare == 0 { 3 } else { rare.min(MAX_INDEXED_WORDS) };
        words.iter().take(kept).map(|(_, word)| word.as_str()).collect()
    }
}

/// The index is cut into parts of neighbouring ids. Finding a prefix costs as much as all the links that have
/// it, so a search goes part by part and stops when its page is full.
pub fn part_of(link: LinkId) -> i64 {
    link.0 >> 17
}

/// What a filter can ask of a link. The index holds these beside its words, so that it answers both at once.
#[derive(Clone, Copy)]
pub enum Label<'a> {
    Tag(&'a str),
    Domain(DomainId),
    HasTerms,
}

impl Label<'_> {
    /// The main domain has none: most links are on it, so it would cost much and tell little.
    pub fn of_domain(domain: DomainId) -> Option<Self> {
        (domain != DomainId::MAIN).then_some(Self::Domain(domain))
    }
}

/// One part of one workspace's index. Each of its entries starts with both, so a search reads only its own.
pub struct Part(String);

impl Part {
    pub fn new(workspace: WorkspaceId, part: i64) -> Self {
        Self(format!("{}x{part}", workspace.0))
    }

    pub fn word(&self, word: &str) -> String {
        [&self.0, "x", word].concat()
    }

    pub fn label(&self, label: Label) -> String {
        match label {
            Label::Tag(tag) => format!("{}t{}", self.0, digest(tag)),
            Label::Domain(domain) => format!("{}d{}", self.0, domain.0),
            Label::HasTerms => format!("{}o", self.0),
        }
    }
}

/// What the index holds for a link.
pub fn document(link: &Link) -> String {
    let (part, content) = (Part::new(link.workspace, part_of(link.id)), &link.content);
    let mut entries = indexmap::IndexSet::<String, foldhash::fast::RandomState>::default();
    link_words(link, &mut |word| entries.extend([part.word(word)]));
    let tags = content.tags.iter().map(|tag| Label::Tag(tag));
    let has_terms = (content.terms != Terms::NONE).then_some(Label::HasTerms);
    entries.extend(tags.chain(has_terms).chain(Label::of_domain(link.domain)).map(|label| part.label(label)));
    let mut document = target_entry(link.workspace, &content.target);
    document.extend(entries.iter().flat_map(|entry| [" ", entry]));
    document
}

/// The entry by which `reuse` finds the links to a target.
pub fn target_entry(workspace: WorkspaceId, target: &Target) -> String {
    format!("{}y{}", workspace.0, digest(target.as_str()))
}

fn digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..6])
}

fn link_words(link: &Link, each: &mut impl FnMut(&str)) {
    url_words(link.content.target.as_str(), each);
    let content = &link.content;
    let codes = link.codes().map(super::code::Code::as_str);
    for text in codes.chain(content.title.as_deref()).chain(content.tags.iter().map(String::as_str)) {
        text_words(text, each);
    }
}

/// A URL as people read it: decoded, and without the scheme that nearly all share.
fn url_words(url: &str, each: &mut impl FnMut(&str)) {
    if url.contains("xn--") {
        text_words(&idna::domain_to_unicode(Parts::of(url).host()).0, each);
    }
    let bare = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://")).unwrap_or(url);
    text_words(&percent_decode_str(bare).decode_utf8_lossy(), each);
}

/// Runs of letters and digits, without case or Latin accents. Scripts without spaces go by character.
fn text_words(text: &str, each: &mut impl FnMut(&str)) {
    let mut folded = fold_case(text);
    if !folded.is_ascii() {
        let bare = folded.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c));
        folded = bare.map(without_stroke).nfc().collect::<String>().into();
    }
    let mut emit = |word: &str| {
        if !word.is_empty() {
            each(&word[..word.floor_char_boundary(WORD_BYTES)]);
        }
    };
    let mut start = 0;
    for (at, c) in folded.char_indices().filter(|(_, c)| !c.is_ascii_alphanumeric()) {
        let alone = !c.is_ascii() && stands_alone(c);
        let joins = !c.is_ascii()
            && (c.is_alphanumeric() || c.general_category_group() == GeneralCategoryGroup::Mark);
        if alone || !joins {
            emit(&folded[start..at]);
            start = at + c.len_utf8();
        }
        if alone {
            emit(&folded[at..start]);
        }
    }
    emit(&folded[start..]);
}

/// The Latin letters whose accent Unicode does not take apart.
fn without_stroke(c: char) -> char {
    match c {
        'đ' => 'd',
        'ħ' => 'h',
        'ı' => 'i',
        'ł' => 'l',
        'ø' => 'o',
        'ŧ' => 't',
        other => other,
    }
}

/// Thai, Lao, kana, Han and emoji.
fn stands_alone(c: char) -> bool {
    c.is_emoji_char()
        || matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        let mut words = Query::parse(text).unwrap().0;
        words.sort();
        words
    }

    #[test]
    fn text_is_cut_into_words_as_people_read_it() {
        assert_eq!(words("Crème-Brûlée, 100%_x"), ["100", "brulee", "creme", "x"]);
        assert_eq!(words("Łódź Ørsted Đà Iğdır"), ["da", "igdir", "lodz", "orsted"]);
        assert_eq!(words("東京tour🎉"), ["tour", "京", "東", "🎉"]);
        assert_eq!(words("https://example.com/q3%20plan"), ["com", "example", "plan", "q3"]);
        assert!(words("https://bücher.example/").contains(&"bucher".to_owned()));
        assert!(words("\"*' -").is_empty());
    }
}
