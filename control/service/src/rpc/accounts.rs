//! `waxwing.v1.Accounts`.

use tokio::sync::broadcast::error::RecvError;
use tonic::{Request, Response, Status};
use waxwing_api::{accounts_server::Accounts, backfill_progress::Outcome, *};
use waxwing_archive::ChatRow;
use waxwing_wire::Jid;

use super::{Api, Reply, ReplyStream, admitted};
use crate::{
    backfill::{Backfills, Job},
    errors::from_client,
    link, status, troubles,
};

#[tonic::async_trait]
impl Accounts for Api {
    type LinkStream = ReplyStream<LinkStep>;
    type BackfillStream = ReplyStream<BackfillProgress>;

    async fn get_status(&self, request: Request<GetStatusRequest>) -> Reply<GetStatusResponse> {
        let who = admitted(&request)?;
        let config = self.0.config.current();
        let sees_all = self.0.sees_everything(&who.caller);
        let (mut accounts, mut problems) = (Vec::new(), Vec::new());
        for (name, slot) in self.0.accounts.named_or_all(who.account.as_deref())? {
            let mut status = status::of_slot(&name, &slot, &config.zone);
            if !sees_all {
                status = status::restricted(status);
            } else if let Ok(account) = slot {
                let troubles = troubles::of(&account).await.into_iter();
                status.warnings.extend(troubles.map(|it| format!("{}. {}", it.detail, it.remedy)));
                if problems.is_empty() {
                    let sending = account.outbox.state(&who.caller).await.unwrap_or_default();
                    problems.extend(Some(sending.problem).filter(|it| !it.is_empty()));
                }
            }
            accounts.push(status);
        }
        let broken = config.problem_for(sees_all);
        problems.extend(broken.map(|it| format!("{it}. Nothing is sent until that is corrected")));
        let (version, pid) = (VERSION.to_owned(), std::process::id());
        Ok(Response::new(GetStatusResponse { accounts, version, pid, problems }))
    }

    async fn link(&self, request: Request<LinkRequest>) -> Reply<Self::LinkStream> {
        let checked = link::check(request.get_ref(), admitted(&request)?.account.as_deref())?;
        let target = self.target(&request).await?;
        self.stream(|replies| link::run(target, checked, replies))
    }

    async fn answer_link(&self, request: Request<AnswerLinkRequest>) -> Reply<AnswerLinkResponse> {
        let (call, request) = self.call(request)?;
        link::answer(&call, request).await?;
        Ok(Response::new(AnswerLinkResponse {}))
    }

    async fn unlink(&self, request: Request<UnlinkRequest>) -> Reply<UnlinkResponse> {
        let (call, _) = self.call(request)?;
        call.account.until_settled().await;
        let server_told = call.account.client.unlink().await.map_err(from_client)?;
        call.audit("unlink", "").await;
        Ok(Response::new(UnlinkResponse { server_told }))
    }

    async fn reconnect(&self, request: Request<ReconnectRequest>) -> Reply<AccountStatus> {
        let (call, _) = self.call(request)?;
        let mut state = call.account.client.watch_state();
        if state.latest().account.is_some() && !call.account.is_online() {
            call.account.client.reconnect();
            tokio::time::timeout(status::LOGIN_PATIENCE, state.next()).await.ok();
            call.account.until_settled().await;
        }
        Ok(Response::new(status::of(&call.account, &call.config().zone)))
    }

    async fn rename_account(&self, request: Request<RenameAccountRequest>) -> Reply<AccountStatus> {
        let name = admitted(&request)?.account.as_deref();
        let account = self.0.accounts.rename(name, &request.get_ref().new_name).await?;
        Ok(Response::new(status::of(&account, &self.0.config.current().zone)))
    }

    async fn remove_account(
        &self,
        request: Request<RemoveAccountRequest>,
    ) -> Reply<RemoveAccountResponse> {
        self.0.accounts.remove(admitted(&request)?.account.as_deref()).await?;
        Ok(Response::new(RemoveAccountResponse {}))
    }

    async fn resolve(&self, request: Request<ResolveRequest>) -> Reply<ResolveResponse> {
        let (call, request) = self.call(request)?;
        let digits = waxwing_text::phone::parse(&request.number, call.config().default_country());
        let digits = digits.map_err(|error| Status::invalid_argument(error.to_string()))?;
        call.account.require_online().await?;
        let found = match call.account.outbox.look_up(&call.caller, Jid::pn(&digits)).await {
            Err(waxwing_outbox::Error::Client(error)) => return Err(from_client(error)),
            found => found?,
        };
        Ok(Response::new(match found {
            None => ResolveResponse { number: format!("+{digits}"), ..ResolveResponse::default() },
            Some(found) => ResolveResponse {
                registered: true,
                number: format!("+{}", found.phone.user()),
                address: found.phone.to_string(),
                lid: found.lid.map(|lid| lid.to_string()).unwrap_or_default(),
            },
        }))
    }

    async fn get_group_info(&self, request: Request<GetGroupInfoRequest>) -> Reply<GroupInfo> {
        let (call, request) = self.call(request)?;
        let chat = call.read(move |reader| reader.chat(&request.chat)).await?.address.clone();
        let group = chat.parse().ok().filter(Jid::is_group);
        let group = group
            .ok_or_else(|| Status::invalid_argument("that chat is not a group on WhatsApp"))?;
        call.account.require_online().await?;
        let group = call.account.client.group(group).await.map_err(from_client)?;
        // The answer is in the archive by now, which also knows numbers and names.
        let request = GetChatRequest { chat: chat.clone() };
        let members = call.read(move |reader| reader.get_chat(&request)).await?.members;
        let member = |ChatMember { contact, admin }| {
            let Contact { id, phone, name, .. } = contact.unwrap_or_default();
            group_info::Member { address: id, number: phone, admin, name }
        };
        Ok(Response::new(GroupInfo {
            chat,
            members: members.into_iter().map(member).collect(),
            subject: group.subject,
            description: group.description.unwrap_or_default(),
            admins_only: group.announcements_only,
            timer_seconds: group.timer,
        }))
    }

    async fn backfill(&self, request: Request<BackfillRequest>) -> Reply<Self::BackfillStream> {
        let (call, request) = self.call(request)?;
        let job = call.read(move |reader| {
            Ok(Job {
                chat: ChatRow(reader.chat(&request.chat)?.row),
                until: reader.time(&request.until)?.unwrap_or(0),
                remaining: Some(request.limit).filter(|limit| *limit > 0),
            })
        });
        let job = job.await?;
        call.account.require_online().await?;
        let mut reports = Backfills::ask(&call.account, job).await?;
        self.stream(|replies| async move {
            loop {
                let report = tokio::select! {
                    report = reports.recv() => report,
                    left = replies.closed() => return Err(left),
                };
                match report {
                    Ok((chat, progress)) if chat == job.chat => {
                        let progress = progress?;
                        replies.send(progress).await?;
                        if progress.outcome() != Outcome::Unspecified {
                            return Ok(());
                        }
                    }
                    Ok(_) | Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return Err(super::stopping()),
                }
            }
        })
    }
}
