//! The part of `pjrt_c_api.h` that we call, under its C names.

/// Hands the declarations to a macro. The suite's turns them into assertions about the header.
///
/// Every struct starts with `struct_size` and `extension_start`, which are left out here. A function
/// has its place in `PJRT_Api`, and the fields of its `_Args` struct.
macro_rules! pjrt_declarations {
    ($receiver:ident) => { $receiver! {
        opaque {
            PJRT_Extension_Base PJRT_Error PJRT_Event PJRT_Client PJRT_Device PJRT_DeviceDescription
            PJRT_Memory PJRT_Buffer PJRT_Executable PJRT_LoadedExecutable PJRT_ExecuteContext
            PJRT_TopologyDescription PJRT_SerializedTopology
            PJRT_SendCallbackInfo PJRT_RecvCallbackInfo
            PJRT_KeyValueGetCallback_Args PJRT_KeyValueTryGetCallback_Args PJRT_KeyValuePutCallback_Args
        }
        constants {
            type int = c_int { PJRT_API_MAJOR = 0, PJRT_API_MINOR = 81 }
            type PJRT_Error_Code = c_uint { PJRT_Error_Code_UNKNOWN = 2, PJRT_Error_Code_UNIMPLEMENTED = 12 }
            type PJRT_HostBufferSemantics = c_uint { PJRT_HostBufferSemantics_kImmutableOnlyDuringCall = 0 }
            type PJRT_Buffer_MemoryLayout_Type = c_uint { PJRT_Buffer_MemoryLayout_Type_Tiled = 0 }
            type PJRT_NamedValue_Type = c_uint {
                PJRT_NamedValue_kString = 0, PJRT_NamedValue_kInt64 = 1, PJRT_NamedValue_kInt64List = 2,
                PJRT_NamedValue_kFloat = 3, PJRT_NamedValue_kBool = 4
            }
            type PJRT_Buffer_Type = c_uint {
                PJRT_Buffer_Type_PRED = 1,
                PJRT_Buffer_Type_S8 = 2, PJRT_Buffer_Type_S16 = 3, PJRT_Buffer_Type_S32 = 4, PJRT_Buffer_Type_S64 = 5,
                PJRT_Buffer_Type_U8 = 6, PJRT_Buffer_Type_U16 = 7, PJRT_Buffer_Type_U32 = 8, PJRT_Buffer_Type_U64 = 9,
                PJRT_Buffer_Type_F16 = 10, PJRT_Buffer_Type_F32 = 11, PJRT_Buffer_Type_F64 = 12,
                PJRT_Buffer_Type_BF16 = 13, PJRT_Buffer_Type_C64 = 14, PJRT_Buffer_Type_C128 = 15,
                PJRT_Buffer_Type_F8E5M2 = 16, PJRT_Buffer_Type_F8E4M3FN = 17, PJRT_Buffer_Type_F8E4M3B11FNUZ = 18,
                PJRT_Buffer_Type_F8E5M2FNUZ = 19, PJRT_Buffer_Type_F8E4M3FNUZ = 20,
                PJRT_Buffer_Type_S4 = 21, PJRT_Buffer_Type_U4 = 22, PJRT_Buffer_Type_S2 = 24, PJRT_Buffer_Type_U2 = 25,
                PJRT_Buffer_Type_F8E4M3 = 26, PJRT_Buffer_Type_F8E3M4 = 27, PJRT_Buffer_Type_F8E8M0FNU = 28,
                PJRT_Buffer_Type_F4E2M1FN = 29
            }
        }
        structs {
            PJRT_Api_Version { major_version: c_int, minor_version: c_int }
            PJRT_NamedValue {
                name: *const c_char, name_size: usize, r#type: PJRT_NamedValue_Type,
                int64_value: Payload, value_size: usize
            }
            PJRT_Program { code: *mut c_char, code_size: usize, format: *const c_char, format_size: usize }
            PJRT_Buffer_MemoryLayout_Tiled {
                minor_to_major: *const i64, minor_to_major_size: usize,
                tile_dims: *const i64, tile_dim_sizes: *const usize, num_tiles: usize
            }
            PJRT_Buffer_MemoryLayout { tiled: PJRT_Buffer_MemoryLayout_Tiled, r#type: PJRT_Buffer_MemoryLayout_Type }
            PJRT_ExecuteOptions {
                send_callbacks: *mut *mut PJRT_SendCallbackInfo, recv_callbacks: *mut *mut PJRT_RecvCallbackInfo,
                num_send_ops: usize, num_recv_ops: usize, launch_id: c_int,
                non_donatable_input_indices: *const i64, num_non_donatable_input_indices: usize,
                context: *mut PJRT_ExecuteContext, call_location: *const c_char,
                num_tasks: usize, task_ids: *mut c_int, incarnation_ids: *mut i64
            }
        }
        functions {
            0 PJRT_Error_Destroy -> () { error: *mut PJRT_Error }
            1 PJRT_Error_Message -> () { error: *const PJRT_Error, message: *const c_char, message_size: usize }
            2 PJRT_Error_GetCode -> *mut PJRT_Error { error: *const PJRT_Error, code: PJRT_Error_Code }
            3 PJRT_Plugin_Initialize -> *mut PJRT_Error {}
            5 PJRT_Event_Destroy -> *mut PJRT_Error { event: *mut PJRT_Event }
            8 PJRT_Event_Await -> *mut PJRT_Error { event: *mut PJRT_Event }

            10 PJRT_Client_Create -> *mut PJRT_Error {
                create_options: *const PJRT_NamedValue, num_options: usize,
                kv_get_callback: Callback<PJRT_KeyValueGetCallback_Args>, kv_get_user_arg: *mut c_void,
                kv_put_callback: Callback<PJRT_KeyValuePutCallback_Args>, kv_put_user_arg: *mut c_void,
                client: *mut PJRT_Client,
                kv_try_get_callback: Callback<PJRT_KeyValueTryGetCallback_Args>, kv_try_get_user_arg: *mut c_void
            }
            11 PJRT_Client_Destroy -> *mut PJRT_Error { client: *mut PJRT_Client }
            12 PJRT_Client_PlatformName -> *mut PJRT_Error {
                client: *mut PJRT_Client, platform_name: *const c_char, platform_name_size: usize
            }
            16 PJRT_Client_AddressableDevices -> *mut PJRT_Error {
                client: *mut PJRT_Client, addressable_devices: *const *mut PJRT_Device, num_addressable_devices: usize
            }
            20 PJRT_Client_Compile -> *mut PJRT_Error {
                client: *mut PJRT_Client, program: *const PJRT_Program,
                compile_options: *const c_char, compile_options_size: usize, executable: *mut PJRT_LoadedExecutable
            }
            22 PJRT_Client_BufferFromHostBuffer -> *mut PJRT_Error {
                client: *mut PJRT_Client, data: *const c_void, r#type: PJRT_Buffer_Type,
                dims: *const i64, num_dims: usize, byte_strides: *const i64, num_byte_strides: usize,
                host_buffer_semantics: PJRT_HostBufferSemantics, device: *mut PJRT_Device, memory: *mut PJRT_Memory,
                device_layout: *mut PJRT_Buffer_MemoryLayout,
                done_with_host_buffer: *mut PJRT_Event, buffer: *mut PJRT_Buffer
            }
            93 PJRT_Client_CreateViewOfDeviceBuffer -> *mut PJRT_Error {
                client: *mut PJRT_Client, device_buffer_ptr: *mut c_void, dims: *const i64, num_dims: usize,
                element_type: PJRT_Buffer_Type, layout: *mut PJRT_Buffer_MemoryLayout, device: *mut PJRT_Device,
                on_delete_callback: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
                on_delete_callback_arg: *mut c_void, stream: isize, buffer: *mut PJRT_Buffer, memory: *mut PJRT_Memory
            }
            95 PJRT_Client_TopologyDescription -> *mut PJRT_Error {
                client: *mut PJRT_Client, topology: *mut PJRT_TopologyDescription
            }

            23 PJRT_DeviceDescription_Id -> *mut PJRT_Error { device_description: *mut PJRT_DeviceDescription, id: c_int }
            24 PJRT_DeviceDescription_ProcessIndex -> *mut PJRT_Error {
                device_description: *mut PJRT_DeviceDescription, process_index: c_int
            }
            25 PJRT_DeviceDescription_Attributes -> *mut PJRT_Error {
                device_description: *mut PJRT_DeviceDescription, num_attributes: usize, attributes: *const PJRT_NamedValue
            }
            26 PJRT_DeviceDescription_Kind -> *mut PJRT_Error {
                device_description: *mut PJRT_DeviceDescription, device_kind: *const c_char, device_kind_size: usize
            }
            28 PJRT_DeviceDescription_ToString -> *mut PJRT_Error {
                device_description: *mut PJRT_DeviceDescription, to_string: *const c_char, to_string_size: usize
            }
            29 PJRT_Device_GetDescription -> *mut PJRT_Error {
                device: *mut PJRT_Device, device_description: *mut PJRT_DeviceDescription
            }
            31 PJRT_Device_LocalHardwareId -> *mut PJRT_Error { device: *mut PJRT_Device, local_hardware_id: c_int }

            40 PJRT_Executable_Destroy -> *mut PJRT_Error { executable: *mut PJRT_Executable }
            44 PJRT_Executable_NumOutputs -> *mut PJRT_Error { executable: *mut PJRT_Executable, num_outputs: usize }
            48 PJRT_Executable_OptimizedProgram -> *mut PJRT_Error {
                executable: *mut PJRT_Executable, program: *mut PJRT_Program
            }
            50 PJRT_LoadedExecutable_Destroy -> *mut PJRT_Error { executable: *mut PJRT_LoadedExecutable }
            51 PJRT_LoadedExecutable_GetExecutable -> *mut PJRT_Error {
                loaded_executable: *mut PJRT_LoadedExecutable, executable: *mut PJRT_Executable
            }
            55 PJRT_LoadedExecutable_Execute -> *mut PJRT_Error {
                executable: *mut PJRT_LoadedExecutable, options: *mut PJRT_ExecuteOptions,
                argument_lists: *const *const *mut PJRT_Buffer, num_devices: usize, num_args: usize,
                output_lists: *const *mut *mut PJRT_Buffer, device_complete_events: *mut *mut PJRT_Event,
                execute_device: *mut PJRT_Device
            }

            58 PJRT_Buffer_Destroy -> *mut PJRT_Error { buffer: *mut PJRT_Buffer }
            59 PJRT_Buffer_ElementType -> *mut PJRT_Error { buffer: *mut PJRT_Buffer, r#type: PJRT_Buffer_Type }
            60 PJRT_Buffer_Dimensions -> *mut PJRT_Error { buffer: *mut PJRT_Buffer, dims: *const i64, num_dims: usize }
            62 PJRT_Buffer_DynamicDimensionIndices -> *mut PJRT_Error {
                buffer: *mut PJRT_Buffer, dynamic_dim_indices: *const usize, num_dynamic_dims: usize
            }
            63 PJRT_Buffer_GetMemoryLayout -> *mut PJRT_Error { buffer: *mut PJRT_Buffer, layout: PJRT_Buffer_MemoryLayout }
            70 PJRT_Buffer_ToHostBuffer -> *mut PJRT_Error {
                src: *mut PJRT_Buffer, host_layout: *mut PJRT_Buffer_MemoryLayout,
                dst: *mut c_void, dst_size: usize, event: *mut PJRT_Event
            }
            72 PJRT_Buffer_ReadyEvent -> *mut PJRT_Error { buffer: *mut PJRT_Buffer, event: *mut PJRT_Event }
            74 PJRT_Buffer_IncreaseExternalReferenceCount -> *mut PJRT_Error { buffer: *mut PJRT_Buffer }
            75 PJRT_Buffer_DecreaseExternalReferenceCount -> *mut PJRT_Error { buffer: *mut PJRT_Buffer }
            76 PJRT_Buffer_OpaqueDeviceMemoryDataPointer -> *mut PJRT_Error {
                buffer: *mut PJRT_Buffer, device_memory_ptr: *mut c_void
            }

            82 PJRT_TopologyDescription_Create -> *mut PJRT_Error {
                topology_name: *const c_char, topology_name_size: usize,
                create_options: *const PJRT_NamedValue, num_options: usize, topology: *mut PJRT_TopologyDescription
            }
            83 PJRT_TopologyDescription_Destroy -> *mut PJRT_Error { topology: *mut PJRT_TopologyDescription }
            84 PJRT_TopologyDescription_PlatformName -> *mut PJRT_Error {
                topology: *const PJRT_TopologyDescription, platform_name: *const c_char, platform_name_size: usize
            }
            85 PJRT_TopologyDescription_PlatformVersion -> *mut PJRT_Error {
                topology: *mut PJRT_TopologyDescription, platform_version: *const c_char, platform_version_size: usize
            }
            86 PJRT_TopologyDescription_GetDeviceDescriptions -> *mut PJRT_Error {
                topology: *const PJRT_TopologyDescription,
                descriptions: *const *mut PJRT_DeviceDescription, num_descriptions: usize
            }
            87 PJRT_TopologyDescription_Serialize -> *mut PJRT_Error {
                topology: *mut PJRT_TopologyDescription, serialized_bytes: *const c_char, serialized_bytes_size: usize,
                serialized_topology: *mut PJRT_SerializedTopology,
                serialized_topology_deleter: Option<unsafe extern "C" fn(*mut PJRT_SerializedTopology)>
            }
            88 PJRT_TopologyDescription_Attributes -> *mut PJRT_Error {
                topology: *mut PJRT_TopologyDescription, attributes: *const PJRT_NamedValue, num_attributes: usize
            }
        }
    } };
}
