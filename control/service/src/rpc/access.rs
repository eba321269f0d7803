//! The `Access` service: the rules on what assistants and scripts may see and send to.

use tonic::{Request, Response};
use waxwing_api::{
    AccessRules, AllowRequest, DenyRequest, ForgetRequest, ListAccessRequest, access_server::Access,
};

use super::{Api, Reply};

#[tonic::async_trait]
impl Access for Api {
    async fn allow(&self, request: Request<AllowRequest>) -> Reply<AccessRules> {
        let (call, request) = self.call(request)?;
        let rules = call.account.outbox.allow(request).await?;
        self.0.restriction.turn_on();
        Ok(Response::new(rules))
    }

    async fn deny(&self, request: Request<DenyRequest>) -> Reply<AccessRules> {
        let (call, request) = self.call(request)?;
        let rules = call.account.outbox.deny(&call.caller, request).await?;
        self.0.restriction.turn_on();
        Ok(Response::new(rules))
    }

    async fn forget(&self, request: Request<ForgetRequest>) -> Reply<AccessRules> {
        let (call, request) = self.call(request)?;
        Ok(Response::new(call.account.outbox.forget(request).await?))
    }

    async fn list_access(&self, request: Request<ListAccessRequest>) -> Reply<AccessRules> {
        let (call, _) = self.call(request)?;
        Ok(Response::new(call.account.outbox.rules(&call.caller).await?))
    }
}
