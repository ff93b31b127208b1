find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Charts Svg)
set(CMAKE_AUTOMOC ON)

# State and item models. They need no widgets, and so no display.
add_library(bitlathe_studio_models STATIC
    models/background_job.cpp
    models/choices.cpp
    models/facts.cpp
    models/runner.cpp
    models/tensor_filter_model.cpp
    models/tensor_table_model.cpp
    models/text.cpp
    models/workspace.cpp
    launch.cpp)
target_link_libraries(bitlathe_studio_models PUBLIC bitlathe_engine Qt6::Core)
target_compile_definitions(bitlathe_studio_models PUBLIC QT_NO_KEYWORDS)
target_precompile_headers(bitlathe_studio_models PRIVATE <QAbstractTableModel> <thread> <unordered_map>)

add_library(bitlathe_studio_views STATIC
    charts/chart_data.cpp
    charts/legend.cpp
    charts/marks.cpp
    charts/run_series.cpp
    charts/tensor_chart.cpp
    views/buttons.cpp
    views/chart_card.cpp
    views/chart_panel.cpp
    views/choice_box.cpp
    views/commands.cpp
    views/details_panel.cpp
    views/main_window.cpp
    views/message_list.cpp
    views/plain_label.cpp
    views/run_status_bar.cpp
    views/setup_bar.cpp
    views/tensor_delegate.cpp
    views/tensor_table.cpp
    views/welcome_page.cpp
    theme.cpp)
target_link_libraries(bitlathe_studio_views PUBLIC bitlathe_studio_models Qt6::Widgets PRIVATE Qt6::Charts Qt6::Svg)
target_precompile_headers(bitlathe_studio_views PRIVATE <QBoxLayout> <QLabel> <QPainter> <thread> <unordered_map>)

set(icons bitlathe close done error run stop warning)
list(TRANSFORM icons REPLACE ".+" "${PROJECT_SOURCE_DIR}/resources/icons/\\0.svg")
qt_add_resources(bitlathe_studio_views icons BASE "${PROJECT_SOURCE_DIR}/resources" PREFIX / FILES ${icons})

add_executable(bitlathe-studio main.cpp)
target_link_libraries(bitlathe-studio PRIVATE bitlathe_studio_views)
target_compile_definitions(bitlathe-studio PRIVATE BITLATHE_VERSION="${PROJECT_VERSION}")
