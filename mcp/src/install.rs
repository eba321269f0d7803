//! `waxwing mcp install`: adds one entry to a client's configuration and leaves the rest as it is.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::ValueEnum;
use etcetera::BaseStrategy;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use waxwing_api::finding::Severity;
use waxwing_api::{Finding, Home};

const ENTRY: &str = "waxwing";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The client to configure
    #[arg(long)]
    client: Client,
    /// Print the entry, and change nothing
    #[arg(long)]
    print: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
}

#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("cannot find your home directory or this executable: {0}")]
    Lost(io::Error),
    #[error("cannot write to waxwing's home to restrict scripts, so nothing was installed: {0}")]
    Home(io::Error),
    #[error("cannot update {}, which is unchanged: {reason}; mend it, or add the entry from --print by hand", .path.display())]
    File { path: PathBuf, reason: String },
}

/// How the client is to start the adapter.
struct Launch {
    command: String,
    args: Vec<String>,
}

struct Edited {
    text: String,
    /// The names of other servers that seem to reach WhatsApp.
    rivals: Vec<String>,
    /// The executable that our entry named before, if there was one.
    earlier_command: Option<String>,
}

pub fn run(
    home: &Home,
    account: Option<&str>,
    adapter: &crate::Args,
    args: &Args,
) -> Result<(), InstallError> {
    let launch = Launch::new(home, account, adapter).map_err(InstallError::Lost)?;
    let path = args.client.file().map_err(InstallError::Lost)?;
    let failed = |reason: String| InstallError::File { path: path.clone(), reason };
    let old = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        old => old.map_err(|error| error.to_string()),
    };
    let edited = old.and_then(|old| args.client.edit(&old, &launch));
    for rival in edited.iter().flat_map(|edited| &edited.rivals) {
        eprintln!(
            "Warning: {rival:?} in {} looks like another WhatsApp server. It could send without waxwing's guards; consider removing it.",
            path.display()
        );
    }
    if args.print {
        eprintln!("This belongs in {}:", path.display());
        println!("{}", args.client.edit("", &launch).map_err(failed)?.text.trim_end());
        return Ok(());
    }
    let edited = edited.map_err(failed)?;
    home.restrict_scripts().map_err(InstallError::Home)?;
    replace(&path, &edited.text).map_err(|error| failed(error.to_string()))?;
    println!(
        "Added waxwing to {}. Restart the client, and choose what it may read with `waxwing allow CHAT`.",
        path.display()
    );
    println!(
        "An assistant may have a shell, so scripts are restricted from now on: they see only what assistants see, unless you set scripts.trusted."
    );
    Ok(())
}

/// For `waxwing doctor`: the clients that have an entry for waxwing, and any trouble with it.
pub fn registrations() -> Vec<Finding> {
    let finding = |client: &Client| {
        let name = client.to_possible_value()?.get_name().to_owned();
        let any = Launch { command: String::new(), args: Vec::new() };
        let found = client.edit(&fs::read_to_string(client.file().ok()?).ok()?, &any).ok()?;
        let command = PathBuf::from(found.earlier_command?);
        let (severity, detail, remedy) = match found.rivals.first() {
            _ if command.is_absolute() && !command.exists() => (
                Severity::Error,
                format!("it starts {}, which is gone", command.display()),
                format!("run `waxwing mcp install --client {name}`"),
            ),
            Some(rival) => (
                Severity::Warning,
                format!("its server {rival:?} could send on WhatsApp unguarded"),
                "remove that server".to_owned(),
            ),
            None => (Severity::Ok, "waxwing is registered".to_owned(), String::new()),
        };
        Some(Finding {
            check: format!("MCP client {name}"),
            severity: severity.into(),
            detail,
            remedy,
            account: String::new(),
        })
    };
    Client::value_variants().iter().filter_map(finding).collect()
}

impl Launch {
    fn new(home: &Home, account: Option<&str>, adapter: &crate::Args) -> io::Result<Self> {
        // Clients start servers with few of the user's variables, so the home is always spelt out.
        let mut args = vec!["--home".to_owned(), home.root().display().to_string()];
        args.extend(account.into_iter().flat_map(|name| ["--account".to_owned(), name.to_owned()]));
        args.push("mcp".to_owned());
        args.extend(adapter.read_only.then(|| "--read-only".to_owned()));
        args.extend(adapter.name.iter().flat_map(|name| ["--name".to_owned(), name.clone()]));
        Ok(Self { command: env::current_exe()?.display().to_string(), args })
    }
}

impl Client {
    fn file(self) -> io::Result<PathBuf> {
        let platform =
            etcetera::base_strategy::choose_native_strategy().map_err(io::Error::other)?;
        let user = platform.home_dir();
        // On macOS, applications keep their settings in Application Support and not in Preferences.
        let applications =
            if cfg!(target_os = "macos") { platform.data_dir() } else { platform.config_dir() };
        let moved =
            |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
        Ok(match self {
            Self::ClaudeCode => {
                moved("CLAUDE_CONFIG_DIR").unwrap_or_else(|| user.to_owned()).join(".claude.json")
            }
            Self::ClaudeDesktop => applications.join("Claude/claude_desktop_config.json"),
            Self::Cursor => user.join(".cursor/mcp.json"),
            Self::Vscode => applications.join("Code/User/mcp.json"),
            Self::Codex => {
                moved("CODEX_HOME").unwrap_or_else(|| user.join(".codex")).join("config.toml")
            }
        })
    }

    fn edit(self, old: &str, launch: &Launch) -> Result<Edited, String> {
        let old = old.trim_start_matches('\u{feff}');
        match self {
            Self::Codex => edit_toml(old, launch),
            Self::Vscode => edit_json(old, "servers", Some("stdio"), launch),
            _ => edit_json(old, "mcpServers", None, launch),
        }
    }
}

/// `transport` is for a client that wants it stated.
fn edit_json(
    old: &str,
    key: &str,
    transport: Option<&str>,
    launch: &Launch,
) -> Result<Edited, String> {
    let root = CstRootNode::parse(old, &Default::default()).map_err(|error| error.to_string())?;
    let servers = root.object_value_or_create().and_then(|top| top.object_value_or_create(key));
    let servers = servers.ok_or_else(|| format!("it, or `{key}` in it, is not an object"))?;
    let rivals = rivals(
        servers
            .properties()
            .iter()
            .filter_map(|server| Some((server.name()?.decoded_value().ok()?, server.to_string()))),
    );
    let entry = servers.object_value_or_set(ENTRY);
    let earlier_command = entry
        .get("command")
        .and_then(|command| command.value()?.as_string_lit()?.decoded_value().ok());
    let args = CstInputValue::Array(launch.args.iter().map(|word| word.as_str().into()).collect());
    let transport = transport.map(|transport| ("type", transport.into()));
    for (name, value) in
        transport.into_iter().chain([("command", launch.command.as_str().into()), ("args", args)])
    {
        match entry.get(name) {
            Some(property) => property.set_value(value),
            None => drop(entry.append(name, value)),
        }
    }
    Ok(Edited { text: root.to_string(), rivals, earlier_command })
}

fn edit_toml(old: &str, launch: &Launch) -> Result<Edited, String> {
    let mut document: toml_edit::DocumentMut =
        old.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
    let mut implied = toml_edit::Table::new();
    implied.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(implied.into());
    let fresh = if servers.is_inline_table() {
        toml_edit::value(toml_edit::InlineTable::new())
    } else {
        toml_edit::table()
    };
    let servers = servers.as_table_like_mut().ok_or("`mcp_servers` is not a table")?;
    let rivals = rivals(servers.iter().map(|(name, server)| (name.to_owned(), server.to_string())));
    let entry = servers
        .entry(ENTRY)
        .or_insert(fresh)
        .as_table_like_mut()
        .ok_or("`mcp_servers.waxwing` is not a table")?;
    let earlier = entry.insert("command", toml_edit::value(&launch.command));
    let earlier_command = earlier.and_then(|command| command.as_str().map(str::to_owned));
    entry.insert("args", toml_edit::value(toml_edit::Array::from_iter(&launch.args)));
    Ok(Edited { text: document.to_string(), rivals, earlier_command })
}

/// Takes each server's name and its entry as text.
fn rivals(servers: impl Iterator<Item = (String, String)>) -> Vec<String> {
    let is_rival = |(name, entry): &(String, String)| {
        let text = format!("{name} {entry}").to_lowercase();
        !text.contains(ENTRY)
            && ["whatsapp", "wacli", "baileys", "whatsmeow", "wweb"]
                .iter()
                .any(|sign| text.contains(sign))
    };
    servers.filter(is_rival).map(|(name, _)| name).collect()
}

/// Swaps the file in whole, through any symbolic link and with its permissions.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let directory = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(text.as_bytes())?;
    if let Ok(old) = fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch() -> Launch {
        Launch { command: "/opt/my \"apps\"/waxwing".to_owned(), args: vec!["mcp".to_owned()] }
    }

    #[test]
    fn the_rest_of_a_json_file_stays_as_it_was() {
        let old = "{\r\n\t// mine\r\n\t\"big\": 12345678901234567890123,\r\n\t\"servers\": {\r\n\t\t\"chat\": {\"command\": \"WhatsApp-mcp\"},\r\n\t}\r\n}\r\n";
        let edited = Client::Vscode.edit(old, &launch()).unwrap();
        assert!(old.lines().all(|line| edited.text.contains(line)), "{}", edited.text);
        assert!(edited.text.contains(r#""command": "/opt/my \"apps\"/waxwing""#));
        assert_eq!(edited.rivals, ["chat"]);
        assert_eq!(Client::Vscode.edit(&edited.text, &launch()).unwrap().text, edited.text);
    }

    #[test]
    fn the_rest_of_a_toml_file_stays_as_it_was() {
        let old = "model = 'x' # mine\n\n[mcp_servers.whatsapp]\ncommand = 'uv'\n";
        let edited = Client::Codex.edit(old, &launch()).unwrap();
        assert!(
            edited.text.starts_with(old) && edited.text.contains("[mcp_servers.waxwing]"),
            "{}",
            edited.text
        );
        assert_eq!(edited.rivals, ["whatsapp"]);
        assert_eq!(Client::Codex.edit(&edited.text, &launch()).unwrap().text, edited.text);
    }

    #[test]
    fn a_file_that_cannot_be_understood_is_refused() {
        for old in ["{\"mcpServers\": ", "[]", "{\"mcpServers\": 3}"] {
            assert!(Client::Cursor.edit(old, &launch()).is_err(), "{old}");
        }
        assert!(Client::Codex.edit("mcp_servers = 3", &launch()).is_err());
    }
}
