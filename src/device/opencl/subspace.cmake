set(units ${src}/device/units)
farout_embed(farout_opencl_units ${units}/words.h ${units}/walk.h ${units}/signatures.h
             ${cl}/units.cl)
