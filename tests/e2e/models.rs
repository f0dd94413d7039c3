//! Versions: checks before activation, rollbacks and pruning.

use crate::harness::{Site, eventually};

#[test]
fn a_clearly_worse_model_is_not_activated_unless_forced() {
    let site = Site::with_trained_sample();
    let poor = ["train", "--preset", "paper", "--edges", "none", "--dimensions", "3", "--max-steps", "1"];
    let refused = site.run(&poor);
    refused.says(&["where the active model's is", "what a shopper bought before", "--force"]);
    assert_eq!(refused.code, Some(3));
    assert_eq!(site.sql("SELECT version FROM active_models ORDER BY 1"), "1\n2");
    site.ok(&["models", "list"]).says(&["failed its checks"]);
    site.ok(&[&poor[..], &["--force"]].concat()).says(&["version 5 is active", "version 6 is active"]);
}

#[test]
fn a_rollback_holds_until_it_is_released_and_survives_pruning() {
    let site = Site::with_trained_sample();
    let service = site.serve();
    site.publish_sample_models();
    site.ok(&["models", "activate", "1"]).says(&["standin models release"]);
    for _ in 0..6 {
        site.publish_sample_models().says(&["a rollback is in force"]);
    }
    eventually("the newest link model is served", || service.state("links") == 16);
    assert_eq!(service.state("substitutes"), 1);
    let versions =
        || site.sql("SELECT string_agg(version::text, ' ' ORDER BY version) FROM models WHERE task = 'substitutes'");
    assert_eq!(versions(), "1 3 7 9 11 13 15");
    site.ok(&["models", "prune"]);
    assert_eq!(versions(), "1 3");

    site.ok(&["models", "release"]);
    site.publish_sample_models().says(&["version 17 is active"]);
    eventually("both are served", || service.state("substitutes") == 17 && service.state("links") == 18);
    assert_eq!(service.get("/models").ok()["models"], site.ok(&["models", "list", "--json"]).json()["models"]);
    site.fails(&["models", "activate", "99"]).says(&["no model version 99"]);
}
