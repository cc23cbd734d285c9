include(CheckCSourceCompiles)

# A row native_peak_TYPE_TARGET. The chains are as many as leave registers for the operands,
# and the steps so many that loading the seeds and storing the sums cost nothing beside them.
function(add_peak target type element lanes chains)
    set(suffix ${type}_${target})
    set(constants LANES=${lanes} CHAINS=${chains} STEPS=64)
    add_native_objects(gpurun_native_${suffix} ${suffix} ${target} cpu.c)
    target_compile_definitions(gpurun_native_${suffix} PRIVATE ELEMENT=${element} ${constants})
    target_compile_options(gpurun_native_${suffix} PRIVATE ${${target}_${type}_flags})
    gpurun_kernel_row(native_peak_${suffix} ENTRY peak_${type} CONSTANTS ${constants} ${ARGN})
    gpurun_kernel_image(native_peak_${suffix} ${${target}_format} SYMBOL native_peak_${suffix})
endfunction()

function(add_peaks target f32_lanes f64_lanes f16_lanes chains)
    if(NOT target IN_LIST native_targets)
        return()
    endif()
    add_peak(${target} f32 float ${f32_lanes} ${chains})
    add_peak(${target} i32 uint32_t ${f32_lanes} ${chains})
    add_peak(${target} f64 double ${f64_lanes} ${chains} FEATURES f64)
    if(f16_lanes)
        set(CMAKE_REQUIRED_FLAGS ${${target}_f16_flags})
        check_c_source_compiles("_Float16 half; int main(void) { return (int)half; }"
                                GPURUN_CC_HAS_${target}_F16)
    endif()
    if(GPURUN_CC_HAS_${target}_F16)
        add_peak(${target} f16 _Float16 ${f16_lanes} ${chains} FEATURES f16)
    endif()
endfunction()

add_peaks(avx512 16 8 32 24)
add_peaks(avx2 8 4 0 12)
add_peaks(neon 4 2 8 24)
add_peaks(scalar 1 1 0 12)

function(peak name type lanes)
    gpurun_portable_kernel(peak_${name} peak.kernel ENTRY peak_${name} GROUP 64
        FEATURES ${ARGN} CONSTANTS TYPE=${type} LANES=${lanes} CHAINS=8 STEPS=64)
    gpurun_small_group_kernel(peak_${name}_32 peak.kernel ENTRY peak_${name} GROUP 32
        FEATURES ${ARGN} CONSTANTS TYPE=${type} LANES=${lanes} CHAINS=8 STEPS=64)
endfunction()

peak(f32 0 1)
peak(f64 1 1 f64)
peak(f16 2 2 f16)
peak(i32 3 1)
gpurun_portable_kernel(peak_f16_words peak.kernel ENTRY peak_f16 GROUP 64
    FEATURES f16 CONSTANTS TYPE=2 LANES=2 CHAINS=8 STEPS=64 WORDS=1)
gpurun_portable_kernel(peak_f32_paired peak.kernel ENTRY peak_f32 GROUP 64
    CONSTANTS TYPE=0 LANES=1 CHAINS=8 STEPS=64 PAIRED=1)
