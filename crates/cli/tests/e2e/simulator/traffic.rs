//! The counts of bytes moved, against figures worked out from the access.

use rocsmith_sim::Stats;

use super::Run;

fn counted(mut run: Run<'_>, body: &str) -> Stats {
    run.config.count_traffic = true;
    run.of(&run.assemble(body)).unwrap_or_else(|fault| panic!("{fault}")).1
}

#[test]
fn only_bytes_that_reach_memory_count() {
    let resource = "s_mov_b64 s[8:9], s[4:5]; s_mov_b32 s10, 40; s_mov_b32 s11, 0x31004000";
    let flat = "s_mov_b64 s[8:9], src_shared_base; v_mov_b32 v2, v1; v_mov_b32 v3, s9";
    for (body, expected) in [
        ("global_load_u16 v2, v1, s[4:5]", [128, 0, 0]),
        ("v_cmpx_gt_u32 5, v0; global_store_b64 v1, v[0:1], s[6:7]", [0, 40, 0]),
        ("global_atomic_add_u32 v1, v0, s[6:7]", [256, 256, 0]),
        // Nine lanes are within it, and one is half so.
        (&format!("{resource}; buffer_load_b64 v[2:3], v1, s[8:11], 0 offen"), [76, 0, 0]),
        ("s_load_b64 s[8:9], s[4:5], 0", [16, 0, 0]),
        ("scratch_store_b32 off, v0, off", [0; 3]),
        ("ds_store_2addr_b32 v1, v0, v0 offset1:64", [0, 0, 512]),
        (&format!("{flat}; flat_store_b32 v[2:3], v0"), [0, 0, 256]),
        // This makes the workgroup run twice.
        ("ds_load_b32 v2, v1; global_load_b32 v3, v1, s[4:5]", [256, 0, 256]),
    ] {
        let stats = counted(Run::default(), body);
        let found = [stats.global_bytes_read, stats.global_bytes_written, stats.lds_bytes];
        assert_eq!(found, expected, "{body}");
    }
    let run = Run::default();
    let body = "global_load_b32 v2, v1, s[4:5]";
    assert_eq!(run.of(&run.assemble(body)).unwrap().1.global_bytes_read, 0);
}
