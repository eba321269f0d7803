//! The `Sending` service. Every decision is the outbox's.

use tonic::{Request, Response, Status};
use waxwing_api::{
    ActionReply, AnswerDialogRequest, ApproveRequest, ChangeChatRequest, ChangeGroupRequest,
    CreateGroupRequest, DraftReply, DraftRequest, GetSendRequest, GetSendingRequest,
    JoinGroupRequest, ListApprovalsReply, ListApprovalsRequest, ListAuditReply, ListAuditRequest,
    MarkReadRequest, ResetLimitsRequest, SendReply, SendRequest, SendingState, SetSendingRequest,
    sending_server::Sending,
};

use super::{Api, Reply};
use crate::call::Call;

impl Api {
    /// For a call that will need the connection, unless a guard refuses it first.
    async fn outward_call<T>(&self, request: Request<T>) -> Result<(Call, T), Status> {
        let (call, request) = self.call(request)?;
        call.account.until_settled().await;
        Ok((call, request))
    }
}

#[tonic::async_trait]
impl Sending for Api {
    async fn send(&self, request: Request<SendRequest>) -> Reply<SendReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.send(call.caller, request).await?))
    }

    async fn get_send(&self, request: Request<GetSendRequest>) -> Reply<SendReply> {
        let (call, request) = self.call(request)?;
        Ok(Response::new(call.account.outbox.get_send(&call.caller, request).await?))
    }

    async fn get_sending(&self, request: Request<GetSendingRequest>) -> Reply<SendingState> {
        let (call, _) = self.call(request)?;
        Ok(Response::new(call.account.outbox.state(&call.caller).await?))
    }

    async fn set_sending(&self, request: Request<SetSendingRequest>) -> Reply<SendingState> {
        let (call, request) = self.call(request)?;
        Ok(Response::new(call.account.outbox.set_sending(&call.caller, request.enabled).await?))
    }

    async fn list_approvals(
        &self,
        request: Request<ListApprovalsRequest>,
    ) -> Reply<ListApprovalsReply> {
        let (call, _) = self.call(request)?;
        Ok(Response::new(call.account.outbox.approvals().await?))
    }

    async fn approve(&self, request: Request<ApproveRequest>) -> Reply<SendReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.approve(request).await?))
    }

    async fn answer_dialog(&self, request: Request<AnswerDialogRequest>) -> Reply<SendReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.answer_dialog(call.caller, request).await?))
    }

    async fn list_audit(&self, request: Request<ListAuditRequest>) -> Reply<ListAuditReply> {
        let (call, request) = self.call(request)?;
        Ok(Response::new(call.account.outbox.audit_log(request).await?))
    }

    async fn reset_limits(&self, request: Request<ResetLimitsRequest>) -> Reply<SendingState> {
        let (call, _) = self.call(request)?;
        Ok(Response::new(call.account.outbox.reset_limits().await?))
    }

    async fn mark_read(&self, request: Request<MarkReadRequest>) -> Reply<ActionReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.mark_read(request).await?))
    }

    async fn change_chat(&self, request: Request<ChangeChatRequest>) -> Reply<ActionReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.change_chat(request).await?))
    }

    async fn create_group(&self, request: Request<CreateGroupRequest>) -> Reply<ActionReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.create_group(request).await?))
    }

    async fn change_group(&self, request: Request<ChangeGroupRequest>) -> Reply<ActionReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.change_group(request).await?))
    }

    async fn join_group(&self, request: Request<JoinGroupRequest>) -> Reply<ActionReply> {
        let (call, request) = self.outward_call(request).await?;
        Ok(Response::new(call.account.outbox.join_group(request).await?))
    }

    async fn draft(&self, request: Request<DraftRequest>) -> Reply<DraftReply> {
        let (service, config) = (&self.0, self.0.config.current());
        let reply = if service.accounts.all().is_empty() {
            waxwing_outbox::link_to_number(
                request.get_ref(),
                &super::admitted(&request)?.caller,
                &service.never_send,
                config.default_country(),
            )
            .await
        } else {
            let (call, request) = self.call(request)?;
            call.account.outbox.draft(&call.caller, request).await
        };
        Ok(Response::new(reply?))
    }
}
