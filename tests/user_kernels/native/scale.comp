#version 450
// Its bound is the buffer's own length, so binding any more would make it write out of bounds.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Before { float x[]; };
layout(binding = 1) writeonly buffer After { float y[]; };
layout(push_constant) uniform Values { float a; };
#ifndef SHIFT
layout(constant_id = 0) const int SHIFT = 0;
#endif

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length())
        y[i] = a * x[i] + SHIFT;
}
