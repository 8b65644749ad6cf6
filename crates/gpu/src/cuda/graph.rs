//! Launches recorded as a CUDA graph, through the raw bindings.

use std::marker::PhantomData;
use std::ptr;

use cust::stream::Stream;
use cust::sys::{self, CUstreamCaptureMode};

use super::kernel::KernelCall;
use super::status::Doing;
use crate::Error;

/// The context of its kernels must be current for as long as it lives.
pub(super) struct Graph<'a> {
    executable: sys::CUgraphExec,
    /// The graph runs their modules' code.
    calls: PhantomData<&'a [KernelCall<'a>]>,
}

impl<'a> Graph<'a> {
    pub fn capture(stream: &Stream, calls: &'a [KernelCall<'a>]) -> Result<Graph<'a>, Error> {
        let (mut graph, mut executable) = (ptr::null_mut(), ptr::null_mut());
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream is alive, and the capture is ended below whatever happens.
        unsafe { sys::cuStreamBeginCapture_v2(stream.as_inner(), mode) }.doing("record a graph")?;
        let launched = calls.iter().try_for_each(|call| call.start(stream));
        // SAFETY: this thread began the capture.
        let ended = unsafe { sys::cuStreamEndCapture(stream.as_inner(), &mut graph) }.doing("record a graph");
        let made = launched.and(ended).and_then(|()| {
            // SAFETY: the capture has succeeded, so there is a graph.
            unsafe { sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0) }
                .doing("instantiate a graph")
        });
        if !graph.is_null() {
            // SAFETY: the graph is ours, and an instance does not depend on it.
            unsafe { sys::cuGraphDestroy(graph) };
        }
        made.map(|()| Graph { executable, calls: PhantomData })
    }

    pub fn start(&self, stream: &Stream) -> Result<(), Error> {
        // SAFETY: the instance and its kernels are alive. They reach only device memory.
        unsafe { sys::cuGraphLaunch(self.executable, stream.as_inner()) }.doing("launch a graph")
    }
}

impl Drop for Graph<'_> {
    fn drop(&mut self) {
        // SAFETY: the instance is ours. The driver frees it once any launch of it has ended.
        unsafe { sys::cuGraphExecDestroy(self.executable) };
    }
}
