//! A methods paragraph, with its references as text and as BibTeX.

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reference {
    pub key: &'static str,
    /// Each as "Surname, I.".
    pub authors: &'static [&'static str],
    pub year: u16,
    pub title: &'static str,
    pub journal: Option<Journal>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Journal {
    pub name: &'static str,
    pub volume: u16,
    pub pages: [u16; 2],
}

/// Sentences, each with the works that it cites.
pub struct Methods(pub Vec<(String, &'static [Reference])>);

impl Reference {
    fn cited(&self) -> String {
        let surnames = Vec::from_iter(self.authors.iter().filter_map(|it| it.split(',').next()));
        match surnames[..] {
            [first, _, _, ..] => format!("{first} et al., {}", self.year),
            _ => format!("{}, {}", surnames.join(" & "), self.year),
        }
    }

    pub fn text(&self) -> String {
        let place = self.journal.map(
            |Journal {
                 name,
                 volume,
                 pages: [from, to],
             }| format!(" {name}, {volume}, {from}–{to}."),
        );
        format!(
            "{} ({}). {}.{}",
            base::wording::joined(self.authors),
            self.year,
            self.title,
            place.unwrap_or_default()
        )
    }

    fn bibtex(&self) -> String {
        let (kind, place) = match self.journal {
            Some(Journal {
                name,
                volume,
                pages: [from, to],
            }) => (
                "article",
                format!(
                    "  journal = {{{name}}},\n  volume = {{{volume}}},\n  pages = {{{from}--{to}}},\n"
                ),
            ),
            None => ("misc", String::new()),
        };
        let (
            Self {
                key, title, year, ..
            },
            authors,
        ) = (self, self.authors.join(" and "));
        format!(
            "@{kind}{{{key},\n  author = {{{authors}}},\n  title = {{{{{title}}}}},\n{place}  year = {{{year}}}\n}}\n"
        )
    }
}

impl Methods {
    pub fn paragraph(&self) -> String {
        let sentences = self
            .0
            .iter()
            .map(|(sentence, references)| match references {
                [] => sentence.clone(),
                _ => format!(
                    "{} ({}).",
                    sentence.trim_end_matches('.'),
                    Vec::from_iter(references.iter().map(Reference::cited)).join("; ")
                ),
            });
        let software = format!(
            "All computations were made with itemflow {}.",
            base::VERSION
        );
        Vec::from_iter(sentences.chain([software])).join(" ")
    }

    /// Each once, in alphabetical order.
    pub fn references(&self) -> Vec<&Reference> {
        let mut all = Vec::from_iter(self.0.iter().flat_map(|it| it.1));
        all.sort_by_key(|it| it.key);
        all.dedup();
        all
    }

    pub fn bibtex(&self) -> String {
        Vec::from_iter(self.references().into_iter().map(Reference::bibtex)).join("\n")
    }
}
