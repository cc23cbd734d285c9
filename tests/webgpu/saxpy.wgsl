// saxpy.kernel in WGSL: y += a x.
struct Values { a: f32, n: u32 }

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<uniform> values: Values;
override GROUP = 64;

@compute @workgroup_size(GROUP)
fn saxpy(@builtin(global_invocation_id) id: vec3u) {
    if id.x < values.n {
        y[id.x] += values.a * x[id.x];
    }
}
