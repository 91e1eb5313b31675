//! JSON Lines, and the JSON replies of shorteners' APIs, one link in memory at a time.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::columns::{Columns, Field, OPTIONS};
use super::text::{self, Meter};
use super::{Raw, Sink, unreadable};
use crate::domain::{Error, Result};

/// The keys under which an API's reply keeps its links.
const WRAPPERS: [&str; 5] = ["shortUrls", "data", "links", "items", "value"];

/// Shlink's groups of fields, which are read as if they were the link's own.
const GROUPS: [&str; 2] = ["meta", "visitsSummary"];

type Object = Map<String, Value>;

/// A title in square brackets above a CSV file is no array.
pub fn starts(head: &str) -> bool {
    let mut marks = head.chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), _) | (Some('['), Some('{' | '"' | ']') | None))
}

/// Whether one of the first two lines is a whole link; the other may be damaged.
pub fn is_lines(file: &File) -> Result<bool> {
    let lines = BufReader::new(text::open(file)?.take(4 << 20)).split(b'\n').map_while(Result::ok);
    let is_link = |line: Vec<u8>| {
        let keys = serde_json::from_slice::<std::collections::HashMap<String, de::IgnoredAny>>(&line);
        keys.is_ok_and(|keys| !WRAPPERS.iter().any(|&key| keys.contains_key(key)))
    };
    let lines = lines.filter(|line| !line.trim_ascii().is_empty()).take(2);
    let opens_list =
        |line: &Vec<u8>| line.trim_ascii().ends_with(b"[") || line.trim_ascii().starts_with(b"[");
    Ok(lines.take_while(|line| !opens_list(line)).any(is_link))
}

pub fn read_lines(file: &File, sink: Sink) -> Result<()> {
    let meter = Meter::default();
    let (mut text, mut bytes) = (BufReader::new(meter.watch(text::open(file)?)), Vec::new());
    while text.read_until(b'\n', &mut bytes).map_err(|cause| meter.explain(cause))? > 0 {
        let line = meter.end_row();
        if !bytes.trim_ascii().is_empty() {
            sink(line, Raw::JsonLine(bytes.trim_ascii()))?;
        }
        bytes.clear();
    }
    Ok(())
}

/// Reads one document, or several in a row, as when the pages of an API were saved to one file.
pub fn read_document(file: &File, sink: Sink) -> Result<()> {
    let meter = Meter::default();
    let mut parser = serde_json::Deserializer::from_reader(meter.watch(text::open(file)?));
    let mut walk =
        Walk { meter: &meter, sink, objects: Objects::default(), links: 0, lists: 0, stopped: None };
    while parser.end().is_err() {
        if let Err(cause) = Node(&mut walk, Place::Top).deserialize(&mut parser) {
            return Err(match walk.stopped {
                Some(error) => error,
                None if cause.is_io() => meter.explain(cause),
                None => unreadable(format!("The file is not valid JSON: {cause}")),
            });
        }
    }
    if walk.links + walk.lists == 0 {
        return Err(unreadable(
            "The JSON holds no list of links: is it an error reply from the other shortener?",
        ));
    }
    Ok(())
}

/// Lays objects out as rows. Objects in one file tend to have the same keys, so their columns are kept.
#[derive(Default)]
pub struct Objects {
    keys: Vec<String>,
    columns: Columns,
}

impl Objects {
    pub fn line<T>(&mut self, bytes: &[u8], then: impl FnOnce(&Columns, &[&str]) -> T) -> Result<T, String> {
        let object = serde_json::from_slice(bytes).map_err(|cause| {
            format!("The line is not a JSON object: {}", cause.to_string().replace("line 1 ", ""))
        })?;
        Ok(self.row(object, then))
    }

    fn row<T>(&mut self, mut object: Object, then: impl FnOnce(&Columns, &[&str]) -> T) -> T {
        for group in GROUPS {
            if let Some(Value::Object(fields)) = object.remove(group) {
                object.extend(fields);
            }
        }
        let options: Object = OPTIONS.into_iter().filter_map(|key| object.remove_entry(key)).collect();
        if !options.is_empty() {
            object.insert("options".into(), options.into());
        }
        if !self.keys.iter().eq(object.keys()) {
            self.keys = object.keys().cloned().collect();
            self.columns = Columns::named(&self.keys, |_, _| true);
            self.columns.verbatim = true;
        }
        let cells: Vec<Cow<str>> = object.values().map(cell).collect();
        then(&self.columns, &cells.iter().map(Cow::as_ref).collect::<Vec<_>>())
    }
}

fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

struct Walk<'a> {
    meter: &'a Meter,
    sink: Sink<'a>,
    objects: Objects,
    links: u64,
    lists: u64,
    stopped: Option<Error>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Wrapped,
    Listed,
}

struct Node<'a, 'b>(&'a mut Walk<'b>, Place);

impl Node<'_, '_> {
    fn emit<E: de::Error>(self, line: u64, object: Object) -> Result<(), E> {
        let Node(walk, place) = self;
        walk.meter.end_row();
        let sent = walk.objects.row(object, |columns, cells| {
            if place != Place::Listed && columns.place(Field::Target).is_none() {
                return Ok(());
            }
            walk.links += 1;
            // Where the whole file is one line, a link's position in it says more.
            (walk.sink)(line.max(walk.links), Raw::Cells(columns, cells))
        });
        sent.map_err(|error| E::custom(walk.stopped.insert(error)))
    }

    /// In a list, a bare value is a target; elsewhere it is no concern of ours.
    fn scalar<E: de::Error>(self, value: Value) -> Result<(), E> {
        let line = self.0.meter.line();
        if self.1 == Place::Listed {
            self.emit(line, Object::from_iter([("url".into(), value)]))
        } else {
            Ok(())
        }
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_, '_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<(), E> {
            self.scalar(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Node<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("links")
    }

    scalars!(visit_str: &str, visit_bool: bool, visit_u64: u64, visit_i64: i64, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        self.0.lists += 1;
        while list.next_element_seed(Node(self.0, Place::Listed))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let (line, mut object) = (self.0.meter.line(), Object::new());
        while let Some(key) = fields.next_key::<String>()? {
            if self.1 != Place::Listed && WRAPPERS.contains(&key.as_str()) {
                fields.next_value_seed(Node(self.0, Place::Wrapped))?;
            } else if self.1 == Place::Wrapped && key.starts_with("link_") {
                fields.next_value_seed(Node(self.0, Place::Listed))?;
            } else {
                object.insert(key, fields.next_value()?);
            }
        }
        self.emit(line, object)
    }
}
