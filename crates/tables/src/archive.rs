//! Which members of a zip archive hold data.

/// Whether a member is a file, and not one that a system or an editor left there.
pub fn is_data(name: &str) -> bool {
    let is_hidden = |part: &str| {
        part.starts_with('.') && part != "."
            || part.starts_with("~$")
            || ["__MACOSX", "Thumbs.db", "desktop.ini"].contains(&part)
    };
    !name.ends_with('/') && !name.split('/').any(is_hidden)
}

/// In lower case, and without the dot.
pub fn extension(name: &str) -> String {
    let file = name.rsplit('/').next().unwrap_or_default();
    file.rsplit_once('.').unwrap_or_default().1.to_lowercase()
}
