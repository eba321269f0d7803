//! `waxwing.v1.Daemon`.

use tonic::{Request, Response, Status};
use waxwing_api::{daemon_server::Daemon, *};
use waxwing_policy::Caller;

use super::{Api, Reply, admitted};
use crate::{call::blocking, doctor, metrics, report};

#[tonic::async_trait]
impl Daemon for Api {
    async fn get_version(&self, _: Request<GetVersionRequest>) -> Reply<GetVersionResponse> {
        Ok(Response::new(GetVersionResponse {
            version: VERSION.to_owned(),
            pid: std::process::id(),
        }))
    }

    async fn stop(&self, _: Request<StopRequest>) -> Reply<StopResponse> {
        self.0.stopping.cancel();
        Ok(Response::new(StopResponse { pid: std::process::id() }))
    }

    async fn get_config(&self, request: Request<GetConfigRequest>) -> Reply<GetConfigResponse> {
        let current = self.0.config.current();
        let sees_all = self.0.sees_everything(&admitted(&request)?.caller);
        let mut settings = current.config.settings(request.get_ref().key.trim())?;
        // A command's arguments may hold a password.
        settings.retain(|setting| sees_all || setting.key != "send.command");
        Ok(Response::new(GetConfigResponse {
            settings,
            problem: current.problem_for(sees_all).unwrap_or_default(),
        }))
    }

    async fn set_config(&self, request: Request<SetConfigRequest>) -> Reply<Setting> {
        let (service, SetConfigRequest { key, value }) = (self.0.clone(), request.into_inner());
        let mut setting =
            blocking(move || service.config.set(key.trim(), value.as_deref())).await?;
        let transcribe = self.0.config.current().config.transcribe.clone();
        if setting.key.starts_with("transcribe.") && transcribe.auto {
            setting.note = match transcribe.model.plan(&self.0.home).await {
                Ok(download) => {
                    download.map(|download| download.announcement()).unwrap_or_default()
                }
                Err(error) => error.message().to_owned(),
            };
        }
        self.0.apply_config().await;
        Ok(Response::new(setting))
    }

    async fn doctor(&self, request: Request<DoctorRequest>) -> Reply<DoctorResponse> {
        let who = admitted(&request)?.clone();
        let accounts = self.0.accounts.named_or_all(who.account.as_deref())?;
        let mut request = request.into_inner();
        if let Caller::Assistant(_) = who.caller {
            (request.live, request.quick) = (false, true);
        }
        // The times and shapes of stanzas show the traffic of hidden chats too.
        let sees_all = self.0.sees_everything(&who.caller);
        if request.report && !sees_all {
            return Err(Status::permission_denied(
                "only the owner can write a report, at a terminal",
            ));
        }
        let findings = doctor::examine(&self.0, &accounts, &request, &who.caller).await;
        let report =
            request.report.then(|| report::write(&self.0, &findings, who.account.as_deref()));
        Ok(Response::new(DoctorResponse { findings, report: report.unwrap_or_default() }))
    }

    async fn get_metrics(&self, request: Request<GetMetricsRequest>) -> Reply<GetMetricsResponse> {
        let caller = &admitted(&request)?.caller;
        let sees_all = self.0.sees_everything(caller);
        Ok(Response::new(GetMetricsResponse {
            text: metrics::render(&self.0.accounts.all(), sees_all).await?,
        }))
    }
}
