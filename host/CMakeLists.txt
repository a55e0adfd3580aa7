add_subdirectory(io)
add_subdirectory(data)
add_subdirectory(train)
add_subdirectory(cli)
