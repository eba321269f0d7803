//! config.toml on disk: read again whenever it changes, and edited with its comments intact.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use tempfile::NamedTempFile;
use toml_edit::{DocumentMut, Item};
use tonic::Status;
use waxwing_api::Setting;
use waxwing_policy::guard_file::{Content, GuardFile, Snapshot};

use super::{Config, InForce};

pub(super) const TEMPLATE: &str = include_str!("template.toml");

pub struct ConfigFile {
    file: GuardFile,
    loaded: Mutex<Loaded>,
    editing: Mutex<()>,
}

struct Loaded {
    from: Snapshot,
    in_force: Arc<InForce>,
    /// The last that came from a valid file which had settled.
    last_good: Config,
}

impl ConfigFile {
    /// Writes the commented template if there is no file yet.
    pub fn open(path: PathBuf) -> Self {
        if let Err(error) =
            fs::symlink_metadata(&path).map(drop).or_else(|_| replace(&path, TEMPLATE))
        {
            tracing::warn!("cannot write config.toml: {error}");
        }
        let file = GuardFile::open(path);
        let copy = fs::read_to_string(copy_of(file.path())).unwrap_or_default();
        let loaded = load(file.path(), file.snapshot(), &toml::from_str(&copy).unwrap_or_default());
        Self { file, loaded: Mutex::new(loaded), editing: Mutex::default() }
    }

    /// Costs one `stat` unless the file has changed, so that no call runs on stale settings.
    pub fn current(&self) -> Arc<InForce> {
        let mut loaded = self.loaded.lock();
        let (now, before) = (self.file.snapshot(), &loaded.from);
        if !Arc::ptr_eq(&now.content, &before.content) || now.is_settled != before.is_settled {
            *loaded = load(self.file.path(), now, &loaded.last_good);
        }
        loaded.in_force.clone()
    }

    /// Changes one key, or with no value restores its default. A bad value changes nothing.
    pub fn set(&self, key: &str, typed: Option<&str>) -> Result<Setting, Status> {
        let (_editing, path) = (self.editing.lock(), self.file.path());
        let default = Config::default().value(key)?;
        let text =
            text_of(path, &self.file.snapshot().content).map_err(Status::failed_precondition)?;
        let mut document = editable(&text, key).map_err(|error| {
            Status::failed_precondition(describe(path, &text, error.message(), error.span()))
        })?;
        let value = match typed {
            None => default.to_string().parse().ok(),
            Some(_) if default.is_str() => None,
            Some(typed) => typed.trim().parse().ok(),
        };
        let slot = slot(&mut document, key).ok_or_else(|| {
            Status::failed_precondition(format!("config.toml has no room for {key}"))
        })?;
        let mut value = value.unwrap_or_else(|| toml_edit::Value::from(typed.unwrap_or_default()));
        *value.decor_mut() = slot.as_value().map(|old| old.decor().clone()).unwrap_or_default();
        *slot = Item::Value(value);

        let text = document.to_string();
        let config = toml::from_str::<Config>(&text).map_err(|error| {
            Status::invalid_argument(describe(path, &text, error.message(), error.span()))
        })?;
        let is_key = key == "encryption.key";
        if is_key {
            config.encryption.check().map_err(Status::failed_precondition)?;
        }
        replace(path, &text).map_err(|error| {
            Status::internal(format!("cannot write {}: {error}", path.display()))
        })?;
        self.file.settle_on(text.as_bytes());
        let note =
            if is_key { "This applies once the service restarts: run `waxwing stop`." } else { "" };
        Ok(Setting { note: note.to_owned(), ..super::setting(key.to_owned(), config.value(key)?) })
    }
}

/// Where the last good settings outlast a restart.
fn copy_of(path: &Path) -> PathBuf {
    path.with_extension("last-good")
}

fn load(path: &Path, from: Snapshot, last_good: &Config) -> Loaded {
    let parsed = text_of(path, &from.content).and_then(|text| {
        // It may be a save that has stalled or failed.
        if text.trim().is_empty() && last_good.entries() != Config::default().entries() {
            return Err(format!(
                "{} is empty; put its settings back, or delete it to have the defaults",
                path.display()
            ));
        }
        let config: Config = toml::from_str(&text)
            .map_err(|error| describe(path, &text, error.message(), error.span()))?;
        if from.is_settled
            && config.entries() != last_good.entries()
            && let Err(error) = replace(&copy_of(path), &text)
        {
            tracing::warn!("cannot keep a copy of config.toml: {error}");
        }
        Ok(config)
    });
    let (config, problem): (Config, _) = match parsed {
        Ok(config) => (config, None),
        Err(problem) => (last_good.clone(), Some(problem)),
    };
    let last_good = if from.is_settled { config.clone() } else { last_good.clone() };
    Loaded { in_force: Arc::new(InForce::new(config, problem, !from.is_settled)), from, last_good }
}

fn text_of(path: &Path, content: &Content) -> Result<String, String> {
    let text = match content {
        Ok(None) => Ok(TEMPLATE.to_owned()),
        Ok(Some(bytes)) => String::from_utf8(bytes.clone()).map_err(|error| error.to_string()),
        Err(cause) => Err(cause.clone()),
    };
    text.map_err(|cause| format!("cannot read {}: {cause}", path.display()))
}

fn describe(
    path: &Path,
    text: &str,
    message: &str,
    span: Option<std::ops::Range<usize>>,
) -> String {
    let before = span.and_then(|span| text.get(..span.start)).unwrap_or_default();
    let index = before.matches('\n').count();
    let line = text.lines().nth(index).unwrap_or_default().trim();
    format!("{}, line {} (`{line}`): {}", path.display(), index + 1, message.trim())
}

/// The document, with the template's line for `key` brought to life where that is valid.
fn editable(text: &str, key: &str) -> Result<DocumentMut, toml_edit::TomlError> {
    let revived = text.replacen(&format!("\n# {key} = "), &format!("\n{key} = "), 1);
    let holds_key = |document: &DocumentMut| {
        key.split('.').try_fold(document.as_item(), |item, part| item.get(part)).is_some()
    };
    let original = text.parse::<DocumentMut>()?;
    let revived =
        revived.parse().ok().filter(|revived| !holds_key(&original) && holds_key(revived));
    Ok(revived.unwrap_or(original))
}

fn slot<'a>(document: &'a mut DocumentMut, key: &str) -> Option<&'a mut Item> {
    match key.split_once('.') {
        Some((section, name)) => {
            document.entry(section).or_insert(toml_edit::table()).get_mut(name)
        }
        None => Some(document.entry(key).or_insert(Item::None)),
    }
}

/// Readers see the old text or the new, never half of it. A link to a file elsewhere stays a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file_with(text: Option<&str>) -> (tempfile::TempDir, ConfigFile) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("config.toml");
        if let Some(text) = text {
            fs::write(&path, text).unwrap();
        }
        (directory, ConfigFile::open(path))
    }

    #[test]
    fn the_template_shows_every_key_with_its_default() {
        let keys = TEMPLATE
            .lines()
            .filter_map(|line| line.strip_prefix("# "))
            .filter(|line| line.contains(" = "));
        let shown: toml::Table = keys.collect::<Vec<_>>().join("\n").parse().unwrap();
        assert_eq!(shown, toml::Table::try_from(Config::default()).unwrap());
    }

    #[test]
    fn setting_a_key_keeps_it_under_its_comment() {
        let (_directory, file) = file_with(None);
        assert_eq!(file.set("send.min_gap", Some("0s")).unwrap().value, "0s");
        assert_eq!(file.set("send.per_day", Some("40")).unwrap().value, "40");
        assert_eq!(file.set("send.per_day", None).unwrap().value, "30");
        let text = fs::read_to_string(file.file.path()).unwrap();
        assert!(text.contains("two sends.\nsend.min_gap = \"0s\"\n"), "{text}");
        assert!(file.current().config.send.min_gap.get().is_zero());
    }

    #[test]
    fn a_file_with_sections_keeps_its_shape() {
        let (_directory, file) = file_with(Some("\u{feff}[send]\r\nper_day = 7 # mine\r\n"));
        file.set("send.per_day", Some("8")).unwrap();
        file.set("default_country", Some("GB")).unwrap();
        file.set("scripts.trusted", Some("true")).unwrap();
        assert!(fs::read_to_string(file.file.path()).unwrap().contains("per_day = 8 # mine"));
        assert!(file.current().config.scripts.trusted);
    }

    #[test]
    fn a_bad_value_changes_nothing() {
        let (_directory, file) = file_with(None);
        assert!(file.set("send.per_day", Some("201")).unwrap_err().message().contains("ceiling"));
        assert!(
            file.set("send.per_week", Some("1")).unwrap_err().message().contains("send.per_week")
        );
        assert_eq!(fs::read_to_string(file.file.path()).unwrap(), TEMPLATE);
    }

    #[test]
    fn the_last_good_settings_outlast_a_restart() {
        for damage in ["", "send.per_day = 3\ntypo = 1"] {
            let (_directory, file) = file_with(None);
            file.set("send.per_day", Some("3")).unwrap();
            assert_eq!(file.current().problem, None);
            fs::write(file.file.path(), damage).unwrap();
            let in_force = ConfigFile::open(file.file.path().to_owned()).current();
            assert!(in_force.problem.is_some());
            assert_eq!(u32::from(in_force.config.send.per_day), 3);
        }
    }

    #[test]
    fn a_broken_file_names_its_line_and_loosens_nothing() {
        let (_directory, file) = file_with(Some("scripts.trusted = true\nsend.per_day = 3\n"));
        fs::write(file.file.path(), "scripts.trusted = true\n\nsend.per_dya = 2\n").unwrap();
        let in_force = file.current();
        assert!(in_force.problem.as_ref().unwrap().contains("line 3"));
        assert_eq!(u32::from(in_force.config.send.per_day), 3);
        assert!(!in_force.config.scripts.trusted);
    }
}
