use std::sync::RwLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper::service::Service;

use super::*;
use crate::{Config, MemoryStore};

#[test]
fn jobs_whose_clients_hung_up_are_bounded_and_do_not_hold_up_the_health_check() {
    static STARTED: AtomicUsize = AtomicUsize::new(0);
    static DISK: RwLock<()> = RwLock::new(());
    let (address, one) = (([127, 0, 0, 1], 0).into(), 1.try_into().unwrap());
    let server = Server::start(address, one, &Config::default(), &MemoryStore::default()).unwrap();
    let api = Api::new(&server, PathBuf::new());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _stalled = DISK.write().unwrap();
    runtime.block_on(async {
        for _ in 0..2 * MAX_JOBS {
            let job = api.clone().run(|_| {
                STARTED.fetch_add(1, Ordering::Relaxed);
                drop(DISK.read());
                Ok(())
            });
            assert!(tokio::time::timeout(Duration::from_millis(2), job).await.is_err());
        }
        let request = Request::get("/healthz").body(axum::body::Body::empty()).unwrap();
        let answer = TowerToHyperService::new(router(api)).call(request);
        let answer = tokio::time::timeout(Duration::from_secs(20), answer).await;
        assert_eq!(answer.unwrap().unwrap().status(), StatusCode::OK);
    });
    assert!(STARTED.load(Ordering::Relaxed) <= MAX_JOBS);
}
