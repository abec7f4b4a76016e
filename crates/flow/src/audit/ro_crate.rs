//! The metadata of an exported run, by the Workflow Run Crate profile 0.5 of RO-Crate 1.1.

use super::timestamp;
use crate::store::{Digest, History};
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::time::{Duration, SystemTime};

pub const METADATA_FILE: &str = "ro-crate-metadata.json";
const WORKFLOW_CRATE: &str = "https://w3id.org/workflowhub/workflow-ro-crate/1.0";
const PROFILES: [(&str, &str, &str); 3] = [
    (
        "https://w3id.org/ro/wfrun/process/0.5",
        "Process Run Crate",
        "0.5",
    ),
    (
        "https://w3id.org/ro/wfrun/workflow/0.5",
        "Workflow Run Crate",
        "0.5",
    ),
    (WORKFLOW_CRATE, "Workflow RO-Crate", "1.0"),
];

/// A file of the run: in the crate at `path`, or else known only by its hash.
pub struct Part {
    pub name: String,
    pub hash: String,
    pub path: Option<String>,
}

pub struct Contents<'a> {
    pub history: &'a History,
    pub pipelines: Vec<Part>,
    pub inputs: Vec<Part>,
    pub results: Vec<Part>,
    pub licence: Option<&'a str>,
}

impl Part {
    pub fn file(name: &str, digest: Digest, included: bool) -> Self {
        Self {
            name: name.into(),
            hash: format!("blake3:{digest}"),
            path: included.then(|| name.into()),
        }
    }

    fn id(&self) -> String {
        self.path
            .as_deref()
            .map_or_else(|| format!("#withheld/{}", as_uri(&self.name)), as_uri)
    }

    fn entity(&self) -> Value {
        let mut entity = json!({ "@id": self.id(), "@type": "File", "name": self.name, "identifier": self.hash });
        if self.path.is_none() {
            entity["@type"] = "CreativeWork".into();
            entity["description"] = "Left out of this crate, and listed by its hash.".into();
        } else if let Some(format) = media_type(&self.name) {
            entity["encodingFormat"] = format.into();
        }
        entity
    }
}

fn as_uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_')
        .remove(b'=')
        .remove(b',');
    utf8_percent_encode(path, ESCAPED).to_string()
}

fn media_type(name: &str) -> Option<&'static str> {
    Some(match name.rsplit_once('.')?.1 {
        "csv" => "text/csv",
        "json" => "application/json",
        "toml" => "application/toml",
        "txt" | "log" => "text/plain",
        _ => return None,
    })
}

fn link(id: impl AsRef<str>) -> Value {
    json!({ "@id": id.as_ref() })
}

fn links<'a>(parts: impl IntoIterator<Item = &'a Part>) -> Vec<Value> {
    parts
        .into_iter()
        .map(Part::id)
        .collect::<indexmap::IndexSet<_>>()
        .into_iter()
        .map(link)
        .collect()
}

pub fn metadata(contents: &Contents) -> Value {
    let Contents {
        history,
        pipelines,
        inputs,
        results,
        licence,
    } = contents;
    let names: Vec<&str> = history
        .start
        .pipelines
        .iter()
        .map(|pipeline| pipeline.name.as_str())
        .collect();
    let (names, parts) = (names.join(", "), || {
        pipelines.iter().chain(inputs).chain(results)
    });
    let main = history
        .start
        .pipelines
        .first()
        .map(|pipeline| as_uri(&pipeline.file.0))
        .unwrap_or_default();
    let (run, started) = (format!("#run-{}", history.id), history.id.started());
    let took = history
        .end
        .as_ref()
        .and_then(|end| Duration::try_from_secs_f64(end.seconds).ok());
    let overrides = history
        .start
        .invocation
        .sets
        .iter()
        .filter_map(|set| set.split_once('='));
    let overrides: Vec<Value> = (overrides.chain(history.start.invocation.base.as_deref().map(|base| ("base", base))).zip(1..))
        .map(|((name, value), number)| json!({ "@id": format!("#override-{number}"), "@type": "PropertyValue", "name": name, "value": value }))
        .collect();
    let read = links(inputs)
        .into_iter()
        .chain(overrides.iter().map(|it| json!({ "@id": it["@id"] })));

    let mut entities = vec![
        json!({
            "@id": METADATA_FILE, "@type": "CreativeWork", "about": link("./"),
            "conformsTo": [link("https://w3id.org/ro/crate/1.1"), link(WORKFLOW_CRATE)],
        }),
        json!({
            "@id": "./", "@type": "Dataset", "name": format!("itemflow run of {names}"),
            "description": "The pipelines, results and lineage of one run. `itemflow why FILE` and `itemflow verify` work in this folder.",
            "datePublished": timestamp(SystemTime::now()),
            "license": licence.unwrap_or("No licence is stated; ask the sender before reusing it."),
            "conformsTo": PROFILES.map(|(id, ..)| link(id)),
            "mainEntity": link(&main), "mentions": [link(&run)],
            "hasPart": Vec::from_iter(links(parts().filter(|part| part.path.is_some())).into_iter().chain([link("cache/"), link(super::readme::FILE)])),
        }),
        json!({
            "@id": run, "@type": "CreateAction", "name": format!("Run {} of {names}", history.id),
            "instrument": link(&main), "object": Vec::from_iter(read), "result": links(results),
            "startTime": timestamp(started), "endTime": timestamp(started + took.unwrap_or_default()),
            "actionStatus": link(format!("http://schema.org/{}ActionStatus", if history.succeeded() { "Completed" } else { "Failed" })),
        }),
        json!({ "@id": "#itemflow", "@type": "ComputerLanguage", "name": "itemflow", "version": history.start.itemflow }),
        json!({ "@id": "cache/", "@type": "Dataset", "name": "Lineage", "description": "The run's log, and the record of each task." }),
    ];
    entities.extend(PROFILES.map(|(id, name, version)| json!({ "@id": id, "@type": "CreativeWork", "name": name, "version": version })));
    entities.extend(overrides);
    let mut files: IndexMap<String, Value> =
        parts().map(|part| (part.id(), part.entity())).collect();
    for pipeline in pipelines {
        let entity = &mut files[&pipeline.id()];
        entity["@type"] = json!(["File", "SoftwareSourceCode", "ComputationalWorkflow"]);
        entity["programmingLanguage"] = link("#itemflow");
    }
    entities.extend(files.into_values());
    entities.push(json!({ "@id": super::readme::FILE, "@type": "File", "name": "How to run it again", "encodingFormat": "text/markdown", "about": link("./") }));
    json!({ "@context": "https://w3id.org/ro/crate/1.1/context", "@graph": entities })
}
