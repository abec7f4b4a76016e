//! What to expect from text, on real questionnaires: how well it groups their items, and whether the verdict keeps its level.
//!
//! `cargo bench --bench banks`. It needs `../shared/data`, and downloads all-mpnet-base-v2.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const SHUFFLES: u64 = 100;
/// A name, its folder and ratings, the column of its traits, and the top of its scale.
const BANKS: [(&str, &str, &str, &str, u8); 5] = [
    ("big5", "questionnaires/big5", "ratings.csv", "trait", 5),
    ("bfi2", "questionnaires/bfi2", "ratings.csv", "trait", 5),
    ("hsq", "questionnaires/hsq", "ratings.csv", "trait", 5),
    ("sd3", "questionnaires/sd3", "ratings.csv", "trait", 5),
    ("spi", "spi", "responses.csv", "content", 6),
];

fn rows(path: &Path) -> Outcome<Vec<BTreeMap<String, String>>> {
    Ok(csv::Reader::from_path(path)?
        .deserialize()
        .collect::<Result<_, _>>()?)
}

/// Writes the bank as `0.csv`, and under each later number with its texts dealt to the items at random.
fn write_shuffles(bank: &Path, traits: &str, folder: &Path) -> Outcome<()> {
    let items = rows(bank)?;
    let mut texts = Vec::from_iter(items.iter().map(|it| &it["text"]));
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for shuffle in 0..=SHUFFLES {
        let mut writer = csv::Writer::from_path(folder.join(format!("{shuffle}.csv")))?;
        writer.write_record(["id", "text", "trait", "keying"])?;
        for (item, text) in items.iter().zip(&texts) {
            writer.write_record([&item["id"], text, &item[traits], &item["keying"]])?;
        }
        texts.shuffle(&mut random);
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    println!(
        "| bank | groups found | adjusted Rand index | r with the ratings | p | shuffles of {SHUFFLES} with p < .05 |\n|---|--:|--:|--:|--:|--:|"
    );
    let mut indices = Vec::new();
    for (name, source, ratings, traits, top) in BANKS {
        let (folder, source) = (tempfile::tempdir()?, data.join(source));
        let folder = folder.path();
        write_shuffles(&source.join("items.csv"), traits, folder)?;
        std::fs::copy(source.join(ratings), folder.join("ratings.csv"))?;
        let pipeline = format!("[stage]
            items = {{ op = 'items', file = '${{shuffle}}.csv', each.shuffle = '0:{SHUFFLES}', publish = false }}
            vectors = {{ op = 'embed_items', model = 'sentence-transformers/all-mpnet-base-v2', items = '@items', publish = false }}
            ratings = {{ op = 'responses', file = 'ratings.csv', items = '@items[shuffle=0]', scale = [1, {top}] }}
            groups = {{ op = 'clusters', method = 'communities', vectors = '@vectors[shuffle=0]', items = '@items[shuffle=0]', framework = 'trait' }}
            verdict = {{ op = 'verdict', vectors = '@vectors', items = '@items', ratings = '@ratings', publish = false }}
            verdicts = {{ op = 'table', from = '@verdict[*]/summary.csv' }}");
        std::fs::write(folder.join("p.toml"), pipeline)?;
        let ended = Command::new(env!("CARGO_BIN_EXE_itemflow"))
            .args(["run", "p.toml", "--out", "out", "--cache", "cache"])
            .current_dir(folder)
            .output()?;
        if !ended.status.success() {
            return Err(String::from_utf8_lossy(&ended.stderr).into());
        }
        let groups = rows(&folder.join("out/groups/summary.csv"))?.remove(0);
        let verdicts = rows(&folder.join("out/verdicts/table.csv"))?;
        let (real, shuffled): (Vec<_>, Vec<_>) =
            verdicts.iter().partition(|it| it["shuffle"] == "0");
        let false_alarms = shuffled
            .iter()
            .filter(|it| it["p"].parse().is_ok_and(|p: f64| p < 0.05))
            .count();
        let [index, r]: [f64; 2] = [
            groups["adjusted_rand_index"].parse()?,
            real[0]["r"].parse()?,
        ];
        println!(
            "| `{name}` | {} | {index:.2} | {r:.2} | {} | {false_alarms} |",
            groups["k"], real[0]["p"]
        );
        indices.push(index);
    }
    println!(
        "| mean | | {:.2} | | | |",
        indices.iter().sum::<f64>() / indices.len() as f64
    );
    Ok(())
}
