// What WebGPU has no command for: a fill with a pattern, and a write that is not of whole words.
// Bytes `first` to `end` of `to` get the pattern, or else those of `scratch` from byte `skip` on.
struct Job { first: u32, end: u32, pattern: u32, copies: u32, skip: u32 }
var<immediate> job: Job;
@group(0) @binding(0) var<storage, read> scratch: array<u32>;
@group(0) @binding(1) var<storage, read_write> to: array<u32>;

fn put(word: u32, index: u32, lane: u32) -> u32 {
    let at = 4 * index + lane;
    if at < job.first || at >= job.end {
        return word;
    }
    let source = at - job.first + job.skip;
    let bits = select(job.pattern >> (8 * lane), scratch[source / 4] >> (8 * (source % 4)),
                      job.copies != 0);
    return insertBits(word, bits, 8 * lane, 8);
}

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = job.first / 4 + id.x;
    if job.copies == 0 && 4 * i >= job.first && 4 * i + 4 <= job.end {
        to[i] = job.pattern;
    } else if 4 * i < job.end {
        to[i] = put(put(put(put(to[i], i, 0), i, 1), i, 2), i, 3);
    }
}
