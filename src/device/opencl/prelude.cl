/* What lets OpenCL C compile the headers that it shares with the host. */
#ifdef FAROUT_FLOAT64_KERNELS
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#else
#define FAROUT_NO_FLOAT64
#define double not_on_every_device
#endif

typedef uchar uint8_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;

typedef enum { FAROUT_FLOAT32 = 1, FAROUT_FLOAT64 = 2 } farout_type;
