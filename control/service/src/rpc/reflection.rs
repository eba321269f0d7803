//! gRPC reflection. Its tables take megabytes and few callers want them, so each call builds its own.

use std::task::{Context, Poll};

use tonic::{codegen::Service, server::NamedService};
use tonic_reflection::server::{Builder, v1, v1alpha};

const BUILT_WITH_THE_CODE: &str = "the descriptors were built with the code";

fn builder() -> Builder<'static> {
    Builder::configure()
        .register_encoded_file_descriptor_set(waxwing_api::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
}

pub fn v1() -> OnDemand<v1::ServerReflectionServer<impl v1::ServerReflection>> {
    OnDemand(|| builder().build_v1().expect(BUILT_WITH_THE_CODE))
}

pub fn v1alpha() -> OnDemand<v1alpha::ServerReflectionServer<impl v1alpha::ServerReflection>> {
    OnDemand(|| builder().build_v1alpha().expect(BUILT_WITH_THE_CODE))
}

/// Makes a generated server, which is always ready, for each call.
#[derive(Clone)]
pub struct OnDemand<S>(fn() -> S);

impl<S: NamedService> NamedService for OnDemand<S> {
    const NAME: &'static str = S::NAME;
}

impl<R, S: Service<R>> Service<R> for OnDemand<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: R) -> S::Future {
        self.0().call(request)
    }
}
