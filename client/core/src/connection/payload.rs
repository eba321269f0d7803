//! What the client says about itself in the handshake, to register or to log in.

use md5::{Digest, Md5};
use prost::Message as _;
use waxwing_signal::{Identity, KEY_TYPE, SignedPreKey};
use waxwing_whatsapp as wa;

use super::version::Version;
use crate::{Settings, account::Device, keys::bundle::key_id};

/// A phone lists a device of an unknown type as "Other device", without its name.
pub const PLATFORM: wa::PlatformType = wa::PlatformType::Desktop;

pub fn login(device: &Device, version: Version, earlier_logins: i32) -> wa::ClientPayload {
    wa::ClientPayload {
        username: device.address.phone.user().parse().ok(),
        device: Some(device.address.phone.device().into()),
        passive: Some(true),
        pull: Some(true),
        lc: Some(earlier_logins),
        lid_db_migrated: Some(true),
        ..common(version)
    }
}

pub fn registration(
    identity: &Identity,
    signed: &SignedPreKey,
    version: Version,
    settings: &Settings,
) -> wa::ClientPayload {
    let keys = wa::DevicePairingRegistrationData {
        e_regid: Some(identity.registration_id.to_be_bytes().into()),
        e_keytype: Some(vec![KEY_TYPE]),
        e_ident: Some(identity.key.public().as_bytes().into()),
        e_skey_id: Some(key_id(signed.id).into()),
        e_skey_val: Some(signed.key.public().as_bytes().into()),
        e_skey_sig: Some(signed.signature.into()),
        build_hash: Some(Md5::digest(version.to_string()).to_vec()),
        device_props: Some(device_props(settings).encode_to_vec()),
    };
    wa::ClientPayload {
        passive: Some(false),
        pull: Some(false),
        device_pairing_data: Some(keys),
        ..common(version)
    }
}

fn app_version(Version([primary, secondary, tertiary]): Version) -> wa::AppVersion {
    wa::AppVersion { primary: Some(primary), secondary: Some(secondary), tertiary: Some(tertiary) }
}

fn common(version: Version) -> wa::ClientPayload {
    let text = |text: &str| Some(text.to_owned());
    let user_agent = wa::UserAgent {
        platform: Some(wa::Platform::Web.into()),
        app_version: Some(app_version(version)),
        mcc: text("000"),
        mnc: text("000"),
        os_version: text("0.1"),
        manufacturer: text(""),
        device: text("Desktop"),
        os_build_number: text("0.1"),
        release_channel: Some(wa::ReleaseChannel::Release.into()),
        locale_language_iso6391: text("en"),
        locale_country_iso31661_alpha2: text("US"),
    };
    wa::ClientPayload {
        user_agent: Some(user_agent),
        web_info: Some(wa::WebInfo {
            web_sub_platform: Some(wa::WebSubPlatform::WebBrowser.into()),
        }),
        connect_type: Some(wa::ConnectType::WifiUnknown.into()),
        connect_reason: Some(wa::ConnectReason::UserActivated.into()),
        ..Default::default()
    }
}

fn device_props(settings: &Settings) -> wa::DeviceProps {
    let yes = Some(true);
    let history = wa::HistorySyncConfig {
        full_sync_days_limit: settings.full_history.then_some(3650),
        on_demand_ready: settings.full_history.then_some(true),
        storage_quota_mb: Some(10240),
        thumbnail_sync_days_limit: Some(60),
        inline_initial_payload_in_e2ee_msg: yes,
        support_call_log_history: yes,
        support_bot_user_agent_chat_history: yes,
        support_cag_reactions_and_polls: yes,
        support_biz_hosted_msg: yes,
        support_recent_sync_chunk_message_count_tuning: yes,
        support_hosted_group_msg: yes,
        support_fbid_bot_chat_history: yes,
        support_message_association: yes,
        support_group_history: yes,
        support_manus_history: yes,
        support_hatch_history: yes,
        ..Default::default()
    };
    wa::DeviceProps {
        os: Some(settings.device_name.clone()),
        version: Some(app_version(Version([0, 1, 0]))),
        platform_type: Some(PLATFORM.into()),
        require_full_sync: Some(settings.full_history),
        history_sync_config: Some(history),
    }
}
