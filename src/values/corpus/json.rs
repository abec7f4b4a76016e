//! Streams the documents of JSON and JSON Lines.

use super::{Each, no_field};
use crate::values::prelude::*;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;
use std::io::{BufReader, Read};

/// Reads any number of top-level values, so that one array and JSON Lines are the same case.
pub fn read_json(source: impl Read, fields: &[&str], each: Each) -> Result<(), DataError> {
    // Reading by the byte is fast only from this concrete type.
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(source));
    while json.end().is_err() {
        let in_array = false;
        Records {
            fields,
            each,
            in_array,
        }
        .deserialize(&mut json)?;
    }
    Ok(())
}

/// Visits a record, a string, or an array of those, holding one record at a time.
struct Records<'a> {
    fields: &'a [&'a str],
    each: Each<'a>,
    in_array: bool,
}

impl<'de> DeserializeSeed<'de> for Records<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Records<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a document, as an object or a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        (self.each)(text).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<(), A::Error> {
        let record = Map::deserialize(de::value::MapAccessDeserializer::new(map))?;
        let text = text_of(&record, self.fields).map_err(de::Error::custom)?;
        self.visit_str(text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<(), A::Error> {
        if self.in_array {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let Self { fields, each, .. } = self;
        let in_array = true;
        while let Some(()) = array.next_element_seed(Records {
            fields,
            each,
            in_array,
        })? {}
        Ok(())
    }
}

fn text_of<'a>(record: &'a Map<String, Value>, fields: &[&str]) -> Result<&'a str, String> {
    let mut blank = None;
    for field in fields {
        match record.get(*field) {
            Some(Value::String(text)) if !text.trim().is_empty() => return Ok(text),
            Some(Value::String(_) | Value::Null) => blank = Some(""),
            Some(_) => return Err(format!("the field `{field}` must hold text, in the record")),
            None => {}
        }
    }
    blank.ok_or_else(|| no_field(fields, &record.keys().collect::<Vec<_>>()) + ", in the record")
}
